// Watches the back end's IR passes that rebuild an instruction without its location. They run where a plugin
// gets no callback, so a handle on the old instruction notices when it is deleted.
#include "shim.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Passes/PassBuilder.h"
#ifdef HAS_BACK_END_PASSES
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Pass.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#endif

using namespace llvm;

namespace {

// Each lives as long as its instruction.
class Watcher : public CallbackVH {
    void deleted() final {
        if (other)
            restore(*other);
        delete this;
    }

protected:
    DILocation* own;
    WeakVH other;

    Watcher(Instruction& instruction, Value* other) : CallbackVH(&instruction), own(instruction.getDebugLoc().get()), other(other) {}
    virtual ~Watcher() = default;
    virtual void restore(Value& other) = 0;
};

// A switch becomes compares of its value and branches on those, all without a location.
class SwitchWatcher final : Watcher {
    void restore(Value& value) override {
        for (User* user : value.users()) {
            auto* made = dyn_cast<Instruction>(user);
            if (!made || !made->getParent())
                continue;
            const bool isWidened = isa<CastInst>(made) && made->getDebugLoc().get() == own;
            const bool isTest = isa<ICmpInst, BranchInst>(made) || made->getOpcode() == Instruction::Add;
            if (isWidened || (isTest && !made->getDebugLoc())) {
                if (!isWidened)
                    relocate(*made, own);
                restore(*made);
            }
        }
    }

public:
    explicit SwitchWatcher(SwitchInst& choice) : Watcher(choice, choice.getCondition()) {}
};

// Strength reduction rebuilds arithmetic on a loop's counter, and gives it the location of its user.
class OperandWatcher final : Watcher {
    const unsigned index;

    void adopt(Value* value, const DILocation* users) {
        auto* made = dyn_cast_or_null<Instruction>(value);
        if (!made || !made->getParent() || made->getDebugLoc().get() != users || !isa<BinaryOperator, GetElementPtrInst, CastInst>(made))
            return;
        relocate(*made, own);
        if (made->getDebugLoc().get() != users)
            for (Value* operand : made->operands())
                adopt(operand, users);
    }

    void restore(Value& value) override {
        auto& user = cast<Instruction>(value);
        // While a function is torn down, the operand can still be the instruction that is going.
        if (user.getDebugLoc() && index < user.getNumOperands() && user.getOperand(index) != getValPtr())
            adopt(user.getOperand(index), user.getDebugLoc().get());
    }

public:
    OperandWatcher(Instruction& operand, Use& use) : Watcher(operand, use.getUser()), index(use.getOperandNo()) {}
};

void watch(Module& module) {
    for (Function& function : make_filter_range(module, hasScopeMap))
        for (Instruction& instruction : instructions(function)) {
            if (!instruction.getDebugLoc())
                continue;
            if (auto* choice = dyn_cast<SwitchInst>(&instruction); choice && !isa<Constant>(choice->getCondition()))
                new SwitchWatcher(*choice);
            if (!isa<BinaryOperator, GetElementPtrInst>(instruction) || instruction.getType()->isFPOrFPVectorTy())
                continue;
            for (Use& use : instruction.uses())
                if (const DebugLoc& users = cast<Instruction>(use.getUser())->getDebugLoc(); users && users != instruction.getDebugLoc())
                    new OperandWatcher(instruction, use);
        }
}

#ifdef HAS_BACK_END_PASSES
struct WatchPass : ModulePass {
    static inline char ID;
    WatchPass() : ModulePass(ID) {}
    StringRef getPassName() const override { return "sqtt-markers: watch locations"; }
    void getAnalysisUsage(AnalysisUsage& usage) const override { usage.setPreservesAll(); }
    bool runOnModule(Module& module) override { return watch(module), false; }
};
#else
struct WatchPass : PassInfoMixin<WatchPass> {
    PreservedAnalyses run(Module& module, ModuleAnalysisManager&) { return watch(module), PreservedAnalyses::all(); }
};
#endif

} // namespace

void watchRewrittenCode([[maybe_unused]] PassBuilder& builder) {
#ifdef HAS_BACK_END_PASSES
    // A link can generate its code from copies of the optimised module.
    [[maybe_unused]] static const auto* once = new RegisterTargetPassConfigCallback([](TargetMachine& machine, legacy::PassManagerBase& passes, TargetPassConfig* order) {
        if (!machine.getTargetTriple().isAMDGCN())
            return;
        passes.add(new WatchPass);
        watchPackedCode(*order);
    });
#else
    auto add = [](ModulePassManager& passes, auto...) { passes.addPass(WatchPass()); };
    builder.registerOptimizerLastEPCallback(add);
    builder.registerFullLinkTimeOptimizationLastEPCallback(add);
#endif
}
