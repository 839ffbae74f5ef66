// Gives back the location that LLVM takes from an instruction when it moves it out of a loop. Without one, the
// instruction would seem to be in the scope of whichever comes before it in the machine code.
#include "shim.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;

namespace {

// Full debug information is for a debugger, which would jump between lines, so it stays as LLVM makes it.
bool isProfiled(const Function& function) {
    const DISubprogram* own = function.getSubprogram();
    return own && own->getUnit() && own->getUnit()->getEmissionKind() == DICompileUnit::LineTablesOnly;
}

} // namespace

void keepHoistedLocations(PassBuilder& builder) {
    PassInstrumentationCallbacks* callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks)
        return;
    auto saved = std::make_shared<std::vector<std::pair<WeakVH, DebugLoc>>>();
    callbacks->registerBeforeNonSkippedPassCallback([saved](StringRef pass, Any unit) {
        const Loop** loop = pass == "LICMPass" ? any_cast<const Loop*>(&unit) : nullptr;
        const Function* function = loop ? (*loop)->getHeader()->getParent() : nullptr;
        if (!function || !isProfiled(*function) || !function->getParent()->getNamedMetadata("sqtt.markers"))
            return;
        for (BasicBlock* block : (*loop)->blocks())
            for (Instruction& instruction : *block)
                if (instruction.getDebugLoc())
                    saved->emplace_back(&instruction, instruction.getDebugLoc());
    });
    auto restore = [saved](StringRef, auto&&...) {
        for (auto& [value, location] : *saved)
            if (auto* instruction = dyn_cast_or_null<Instruction>(value); instruction && !instruction->getDebugLoc())
                instruction->setDebugLoc(location);
        saved->clear();
    };
    callbacks->registerAfterPassCallback(restore);
    callbacks->registerAfterPassInvalidatedCallback(restore);
}
