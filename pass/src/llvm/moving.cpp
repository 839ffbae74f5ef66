// Watches the passes that leave an instruction with the wrong location or none: those that move it, those that
// reuse it in place of another, and the vectoriser.
#include "shim.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Passes/PassBuilder.h"

#include <forward_list>

using namespace llvm;

extern "C" DILocation* sqtt_moved_location(const Function* function, DILocation* own, DILocation* given);
extern "C" DILocation* sqtt_shared_location(Instruction* kept, DILocation* other);

namespace {

struct Reusable final : CallbackVH {
    using CallbackVH::CallbackVH;

    void allUsesReplacedWith(Value* value) override {
        auto *own = cast<Instruction>(getValPtr()), *kept = dyn_cast<Instruction>(value);
        if (!kept || !kept->getDebugLoc() || !own->getDebugLoc() || !kept->isSameOperationAs(own))
            return;
        if (getLoadStorePointerOperand(own) == getLoadStorePointerOperand(kept))
            kept->setDebugLoc(sqtt_shared_location(kept, own->getDebugLoc().get()));
    }
};

struct Snapshot {
    std::forward_list<Reusable> reusable;
    std::vector<std::pair<WeakVH, DILocation*>> movable;
    // Code that is made to run on both ways of a branch gets the branch's location.
    SmallPtrSet<const DILocation*, 16> ofBranches;
    Function* vectorised = nullptr;
    SmallPtrSet<const Instruction*, 16> unlocated;

    void add(BasicBlock& block) {
        for (Instruction& instruction : block) {
            DILocation* location = instruction.getDebugLoc().get();
            if (location && instruction.isTerminator())
                ofBranches.insert(location);
            else if (location && !block.isEntryBlock() && !isa<PHINode>(instruction))
                movable.emplace_back(&instruction, location);
        }
    }

    void take(StringRef pass, Any& unit) {
        if (const Loop** loop = pass == "LICMPass" ? any_cast<const Loop*>(&unit) : nullptr) {
            if (hasScopeMap(*(*loop)->getHeader()->getParent()))
                for (BasicBlock* block : (*loop)->blocks())
                    add(*block);
            return;
        }
        const bool speculates = pass == "SimplifyCFGPass" || pass == "SpeculativeExecutionPass";
        const bool reuses = pass == "EarlyCSEPass" || pass == "GVNPass";
        const Function** found = speculates || reuses || pass == "LoopVectorizePass" ? any_cast<const Function*>(&unit) : nullptr;
        if (!found || !hasScopeMap(**found))
            return;
        Function& function = const_cast<Function&>(**found);
        if (speculates) {
            for (BasicBlock& block : function)
                add(block);
        } else if (reuses) {
            for (Instruction& instruction : instructions(function))
                if (!instruction.use_empty() && !isa<PHINode>(instruction))
                    reusable.emplace_front(&instruction);
        } else {
            vectorised = &function;
            for (const Instruction& instruction : instructions(function))
                if (!instruction.getDebugLoc())
                    unlocated.insert(&instruction);
        }
    }

    static void relocate(Instruction& instruction, DILocation* own) {
        instruction.setDebugLoc(sqtt_moved_location(instruction.getFunction(), own, instruction.getDebugLoc().get()));
    }

    void restore() {
        for (auto& [value, own] : movable)
            if (auto* instruction = dyn_cast_or_null<Instruction>(value); instruction && instruction->getParent()) {
                const DILocation* given = instruction->getDebugLoc().get();
                if (given != own && (!given || ofBranches.contains(given)))
                    relocate(*instruction, own);
            }
        // The vectoriser's blocks end in branches that have the loop's location.
        if (vectorised)
            for (BasicBlock& block : *vectorised)
                if (DILocation* loops = block.getTerminator()->getDebugLoc().get())
                    for (Instruction& instruction : block)
                        if (!instruction.getDebugLoc() && !isa<PHINode>(instruction) && !unlocated.contains(&instruction))
                            relocate(instruction, loops);
        *this = {};
    }
};

} // namespace

void watchMovedCode(PassBuilder& builder) {
    PassInstrumentationCallbacks* callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks)
        return;
    auto snapshot = std::make_shared<Snapshot>();
    callbacks->registerBeforeNonSkippedPassCallback([snapshot](StringRef pass, Any unit) { snapshot->take(pass, unit); });
    auto restore = [snapshot](StringRef, auto&&...) { snapshot->restore(); };
    callbacks->registerAfterPassCallback(restore);
    callbacks->registerAfterPassInvalidatedCallback(restore);
}
