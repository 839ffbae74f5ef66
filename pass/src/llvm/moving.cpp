// Watches the optimiser's passes that leave an instruction with the wrong location or none: those that move it,
// those that reuse it in place of another, and the vectorisers.
#include "shim.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Passes/PassBuilder.h"

#include <forward_list>

using namespace llvm;

extern "C" DILocation* sqtt_moved_location(const Function* function, DILocation* own, DILocation* given);
extern "C" void sqtt_share_location(Instruction* kept, Instruction* other);

void relocate(Instruction& instruction, DILocation* own) {
    instruction.setDebugLoc(sqtt_moved_location(instruction.getFunction(), own, instruction.getDebugLoc().get()));
}

namespace {

// Made before a pass, and destroyed after it.
struct Watch {
    virtual ~Watch() = default;
};

// An instruction that leaves a loop loses its location.
struct Hoisting : Watch {
    std::vector<std::pair<WeakVH, DILocation*>> located;

    explicit Hoisting(const Loop& loop) {
        for (BasicBlock* block : loop.blocks())
            for (Instruction& instruction : *block)
                if (instruction.getDebugLoc())
                    located.emplace_back(&instruction, instruction.getDebugLoc().get());
    }

    ~Hoisting() override {
        for (auto& [value, own] : located)
            if (auto* instruction = dyn_cast_or_null<Instruction>(value); instruction && instruction->getParent() && !instruction->getDebugLoc())
                relocate(*instruction, own);
    }
};

// Code that is made to run on both ways of a branch loses its location, or gets the branch's. It may be a copy,
// and an annotation is the only metadata that such a copy keeps.
struct Speculation : Watch {
    Function& function;
    DenseMap<const MDNode*, DILocation*> ownOf;
    SmallPtrSet<const DILocation*, 16> ofBranches;

    explicit Speculation(Function& function) : function(function) {
        DenseMap<const DILocation*, MDNode*> tags;
        for (BasicBlock& block : drop_begin(function))
            for (Instruction& instruction : block) {
                DILocation* own = instruction.getDebugLoc().get();
                if (!own || instruction.isTerminator() || isa<PHINode>(instruction) || instruction.hasMetadata(LLVMContext::MD_annotation))
                    continue;
                MDNode*& tag = tags[own];
                if (!tag) {
                    tag = MDNode::get(function.getContext(), MDString::get(function.getContext(), "sqtt." + std::to_string(tags.size())));
                    ownOf[tag] = own;
                }
                instruction.setMetadata(LLVMContext::MD_annotation, tag);
            }
        for (const BasicBlock& block : function)
            ofBranches.insert(block.getTerminator()->getDebugLoc().get());
    }

    ~Speculation() override {
        for (Instruction& instruction : instructions(function))
            if (DILocation* own = ownOf.lookup(instruction.getMetadata(LLVMContext::MD_annotation))) {
                instruction.setMetadata(LLVMContext::MD_annotation, nullptr);
                const DILocation* given = instruction.getDebugLoc().get();
                if (given != own && (!given || ofBranches.contains(given)))
                    relocate(instruction, own);
            }
    }
};

// An instruction that takes the place of its repeat keeps its own location.
struct Reuse : Watch {
    struct Repeat final : CallbackVH {
        using CallbackVH::CallbackVH;

        void allUsesReplacedWith(Value* value) override {
            auto *own = cast<Instruction>(getValPtr()), *kept = dyn_cast<Instruction>(value);
            // A compare can have its operands the other way round.
            const bool isRepeat = kept && (kept->isSameOperationAs(own) || (isa<CmpInst>(kept) && isa<CmpInst>(own)));
            if (isRepeat && kept->getParent() && getLoadStorePointerOperand(own) == getLoadStorePointerOperand(kept))
                sqtt_share_location(kept, own);
        }
    };
    std::forward_list<Repeat> repeats;

    explicit Reuse(Function& function) {
        for (Instruction& instruction : instructions(function))
            if (!instruction.use_empty() && !isa<PHINode>(instruction))
                repeats.emplace_front(&instruction);
    }
};

// New counters and checks have no location, but lie in blocks whose branches have the loop's.
struct Vectorising : Watch {
    Function& function;
    SmallPtrSet<const Instruction*, 16> unlocated;

    explicit Vectorising(Function& function) : function(function) {
        for (const Instruction& instruction : instructions(function))
            if (!instruction.getDebugLoc())
                unlocated.insert(&instruction);
    }

    ~Vectorising() override {
        for (BasicBlock& block : function)
            if (DILocation* loops = block.getTerminator()->getDebugLoc().get())
                for (Instruction& instruction : block)
                    if (!instruction.getDebugLoc() && !isa<PHINode>(instruction) && !unlocated.contains(&instruction))
                        relocate(instruction, loops);
    }
};

struct Packing : Watch {
    Function& function;
    explicit Packing(Function& function) : function(function) { tagScopes(function, true); }
    ~Packing() override { applyScopeTags(function); }
};

std::unique_ptr<Watch> watchFor(StringRef pass, Any& unit) {
    if (const Loop** loop = pass == "LICMPass" ? any_cast<const Loop*>(&unit) : nullptr)
        return hasScopeMap(*(*loop)->getHeader()->getParent()) ? std::make_unique<Hoisting>(**loop) : nullptr;
    const Function** found = any_cast<const Function*>(&unit);
    if (!found || !hasScopeMap(**found))
        return nullptr;
    Function& function = const_cast<Function&>(**found);
    if (pass == "SimplifyCFGPass" || pass == "SpeculativeExecutionPass")
        return std::make_unique<Speculation>(function);
    if (pass == "EarlyCSEPass" || pass == "GVNPass")
        return std::make_unique<Reuse>(function);
    if (pass == "SLPVectorizerPass")
        return std::make_unique<Packing>(function);
    return pass == "LoopVectorizePass" ? std::make_unique<Vectorising>(function) : nullptr;
}

} // namespace

void watchMovedCode(PassBuilder& builder) {
    PassInstrumentationCallbacks* callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks)
        return;
    // None of these passes runs others.
    auto watch = std::make_shared<std::unique_ptr<Watch>>();
    callbacks->registerBeforeNonSkippedPassCallback([watch](StringRef pass, Any unit) { *watch = watchFor(pass, unit); });
    auto finish = [watch](StringRef, auto&&...) { watch->reset(); };
    callbacks->registerAfterPassCallback(finish);
    callbacks->registerAfterPassInvalidatedCallback(finish);
}
