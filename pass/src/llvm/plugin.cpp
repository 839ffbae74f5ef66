// Hooks the pass into the compiler's pipeline and reaches its options and analyses.
#include "shim.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

using namespace llvm;

extern "C" bool sqtt_run_stage(Host* host, Module* module, unsigned stage);

namespace {

enum Stage : unsigned { BeforeOptimising, AfterInlining, AfterOptimising };

// Two interfaces changed on the way to LLVM 23. AMD's snapshots can have either form, so the headers decide.
template <typename Level> unsigned speedLevelOf(Level level) {
    if constexpr (std::is_enum_v<Level>)
        return static_cast<unsigned>(level);
    else
        return level.getSpeedupLevel();
}

template <typename Info> using AtUse = decltype(std::declval<Info>().isDivergentAtUse(std::declval<Use&>()));
template <typename Info, typename = void> constexpr bool hasAtUse = false;
template <typename Info> constexpr bool hasAtUse<Info, std::void_t<AtUse<Info>>> = true;

template <typename Info> bool isDivergent(Info& uniformity, Use& use) {
    if constexpr (hasAtUse<Info>)
        return uniformity.isDivergentAtUse(use);
    else
        return uniformity.isDivergentUse(use);
}

struct SqttMarkersPass : PassInfoMixin<SqttMarkersPass> {
    PassBuilder& builder;
    Stage stage;
    unsigned speedLevel;

    SqttMarkersPass(PassBuilder& builder, Stage stage, unsigned speedLevel)
        : builder(builder), stage(stage), speedLevel(speedLevel) {}

    PreservedAnalyses run(Module& module, ModuleAnalysisManager& manager) {
        Host host{builder, manager.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager(), speedLevel};
        return sqtt_run_stage(&host, &module, stage) ? PreservedAnalyses::none() : PreservedAnalyses::all();
    }

    static bool isRequired() { return true; }
};

void registerStages(PassBuilder& builder) {
    watchMovedCode(builder);
    watchRewrittenCode(builder);
    watchMachineCode();
    auto add = [&builder](Stage stage) {
        return [&builder, stage](ModulePassManager& passes, OptimizationLevel level, auto...) {
            passes.addPass(SqttMarkersPass(builder, stage, speedLevelOf(level)));
        };
    };
    builder.registerPipelineStartEPCallback(add(BeforeOptimising));
    builder.registerOptimizerEarlyEPCallback(add(AfterInlining));
    builder.registerOptimizerLastEPCallback(add(AfterOptimising));
    builder.registerPipelineParsingCallback([add](StringRef name, ModulePassManager& passes, auto) {
        if (name != "sqtt-markers")
            return false;
        for (Stage stage : {BeforeOptimising, AfterInlining, AfterOptimising})
            add(stage)(passes, OptimizationLevel::O2);
        return true;
    });
}

cl::Option* findOption(StringRef name) { return cl::getRegisteredOptions().lookup(name); }

} // namespace

extern "C" {

void sqtt_plugin_info(const char* version, PassPluginLibraryInfo* info) {
    *info = {LLVM_PLUGIN_API_VERSION, "sqtt-markers", version, registerStages};
}

// `name` lives for ever. A second copy of the plugin shares the first one's options.
void sqtt_register_option(const Text* name) {
    if (!findOption(name->ref()))
        new cl::opt<std::string>(name->ref(), cl::Hidden, cl::ValueOptional);
}

bool sqtt_option_text(const Text* name, Text* value) {
    auto* option = static_cast<cl::opt<std::string>*>(findOption(name->ref()));
    if (!option || !option->getNumOccurrences())
        return false;
    *value = StringRef(option->getValue());
    return true;
}

bool sqtt_option_is_given(const Text* name) {
    cl::Option* option = findOption(name->ref());
    return option && option->getNumOccurrences();
}

unsigned sqtt_speed_level(Host* host) { return host->speedLevel; }

void sqtt_forget_analyses(Host* host, Function* function) { host->analyses.clear(*function, function->getName()); }

bool sqtt_run_passes(Host* host, Function* function, const Text* pipeline) {
    FunctionPassManager passes;
    if (errorToBool(host->builder.parsePassPipeline(passes, pipeline->ref())))
        return false;
    passes.run(*function, host->analyses);
    return true;
}

unsigned sqtt_loop_depth(Host* host, BasicBlock* block) {
    return host->analyses.getResult<LoopAnalysis>(*block->getParent()).getLoopDepth(block);
}

bool sqtt_is_divergent_branch(Host* host, BasicBlock* block) {
    return host->analyses.getResult<UniformityInfoAnalysis>(*block->getParent()).hasDivergentTerminator(*block);
}

bool sqtt_is_divergent_operand(Host* host, Instruction* user, unsigned index) {
    auto& uniformity = host->analyses.getResult<UniformityInfoAnalysis>(*user->getFunction());
    return isDivergent(uniformity, user->getOperandUse(index));
}

// Whether an instruction for which `writes` holds may have changed the loaded memory since the function began.
bool sqtt_is_clobbered(Host* host, LoadInst* load, bool (*writes)(Instruction*)) {
    MemorySSA& memory = host->analyses.getResult<MemorySSAAnalysis>(*load->getFunction()).getMSSA();
    MemorySSAWalker* walker = memory.getWalker();
    const MemoryLocation location = MemoryLocation::get(load);
    SmallVector<MemoryAccess*> pending{walker->getClobberingMemoryAccess(load)};
    SmallPtrSet<MemoryAccess*, 16> seen;
    while (!pending.empty()) {
        MemoryAccess* access = pending.pop_back_val();
        if (!seen.insert(access).second || memory.isLiveOnEntryDef(access))
            continue;
        if (auto* definition = dyn_cast<MemoryDef>(access); definition && writes(definition->getMemoryInst()))
            return true;
        for (Use& earlier : access->operands())
            if (earlier)
                pending.push_back(walker->getClobberingMemoryAccess(cast<MemoryAccess>(earlier), location));
    }
    return false;
}
}
