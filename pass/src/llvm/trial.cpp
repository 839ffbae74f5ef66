// Generates code for a scratch module and passes on the back end's resource figures.
#include "shim.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

using FigureSink = void (*)(void* context, const Function* kernel, const Text* key, const Text* value);

namespace {

// Also swallows every other diagnostic: the real code generation reports those.
struct FigureCollector : DiagnosticHandler {
    FigureSink sink;
    void* context;

    FigureCollector(FigureSink sink, void* context) : sink(sink), context(context) {}
    bool isAnalysisRemarkEnabled(StringRef pass) const override { return pass == "kernel-resource-usage"; }
    bool isAnyRemarkEnabled() const override { return true; }

    bool handleDiagnostics(const DiagnosticInfo& diagnostic) override {
        if (diagnostic.getKind() != DK_MachineOptimizationRemarkAnalysis)
            return true;
        const auto& remark = static_cast<const DiagnosticInfoOptimizationBase&>(diagnostic);
        for (const auto& argument : remark.getArgs()) {
            const Text key = StringRef(argument.Key), value = StringRef(argument.Val);
            sink(context, &remark.getFunction(), &key, &value);
        }
        return true;
    }
};

} // namespace

extern "C" void sqtt_generate_trial_code(Host* host, Module* module, const Text* processor, FigureSink sink, void* context) {
    std::string error;
    const Target* target = TargetRegistry::lookupTarget(module->getTargetTriple(), error);
    if (!target)
        return;
    const auto level = CodeGenOpt::getLevel(host->speedLevel).value_or(CodeGenOptLevel::Default);
    std::unique_ptr<TargetMachine> machine(target->createTargetMachine(
        module->getTargetTriple(), processor->ref(), "", TargetOptions(), Reloc::PIC_, std::nullopt, level));
    LLVMContext& llvmContext = module->getContext();
    std::unique_ptr<DiagnosticHandler> usersHandler = llvmContext.getDiagnosticHandler();
    llvmContext.setDiagnosticHandler(std::make_unique<FigureCollector>(sink, context));
    {
        raw_null_ostream discarded;
        legacy::PassManager passes;
        if (machine && !machine->addPassesToEmitFile(passes, discarded, nullptr, CodeGenFileType::AssemblyFile))
            passes.run(*module);
    }
    llvmContext.setDiagnosticHandler(std::move(usersHandler));
}
