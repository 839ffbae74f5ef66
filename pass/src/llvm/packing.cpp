// Watches the passes that pack several instructions into one, and give it the location of just one of them.
#include "shim.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"
#include "llvm/Transforms/Utils.h"

using namespace llvm;

extern "C" bool sqtt_is_scope(DISubprogram* frame);
extern "C" void sqtt_keep_levels(Instruction* instruction, size_t levels);
extern "C" DILocation* sqtt_paired_location(const Function* function, DILocation* own, DILocation* other);

namespace {

// A vectoriser gives the packed instruction the intersection of its parts' `noalias` lists. So where each part lists
// a tag for every level of its path, the common levels remain. No access is in a tag's alias scope, so tags say nothing.
MDNode* tagDomain(Module& module) {
    NamedMDNode* named = module.getOrInsertNamedMetadata("sqtt.tags");
    if (!named->getNumOperands())
        named->addOperand(MDBuilder(module.getContext()).createAnonymousAliasScopeDomain());
    return named->getOperand(0);
}

bool isTag(const Metadata* scope, const MDNode* domain) { return cast<MDNode>(scope)->getOperand(1) == domain; }

SmallVector<Metadata*> noAliasList(const Instruction& instruction) {
    const MDNode* list = instruction.getMetadata(LLVMContext::MD_noalias);
    return list ? SmallVector<Metadata*>(list->operands()) : SmallVector<Metadata*>();
}

void setNoAliasList(Instruction& instruction, ArrayRef<Metadata*> list) {
    instruction.setMetadata(LLVMContext::MD_noalias, list.empty() ? nullptr : MDNode::get(instruction.getContext(), list));
}

} // namespace

void tagScopes(Function& function, bool withArithmetic) {
    MDBuilder builder(function.getContext());
    MDNode* domain = tagDomain(*function.getParent());
    MDNode* root = builder.createAnonymousAliasScope(domain);
    DenseMap<std::pair<Metadata*, DISubprogram*>, MDNode*> levels;
    for (Instruction& instruction : instructions(function)) {
        const bool mayPack = isa<LoadInst, StoreInst>(instruction) || (withArithmetic && isa<BinaryOperator, UnaryOperator>(instruction));
        if (!mayPack || !instruction.getDebugLoc())
            continue;
        SmallVector<DISubprogram*> frames;
        for (const DILocation* at = instruction.getDebugLoc().get(); at; at = at->getInlinedAt())
            frames.push_back(at->getScope()->getSubprogram());
        SmallVector<Metadata*> list = noAliasList(instruction);
        // Where the plugin is loaded twice, the tags are there already.
        if (!list.empty() && isTag(list.back(), domain))
            continue;
        list.push_back(root);
        for (DISubprogram* frame : reverse(frames)) {
            auto [level, isNew] = levels.try_emplace({list.back(), frame}, nullptr);
            if (isNew && sqtt_is_scope(frame))
                level->second = builder.createAnonymousAliasScope(domain);
            if (level->second)
                list.push_back(level->second);
        }
        setNoAliasList(instruction, list);
    }
}

void applyScopeTags(Function& function) {
    const MDNode* domain = tagDomain(*function.getParent());
    for (Instruction& instruction : instructions(function)) {
        SmallVector<Metadata*> list = noAliasList(instruction);
        const size_t length = list.size();
        erase_if(list, [domain](Metadata* scope) { return isTag(scope, domain); });
        if (list.size() == length)
            continue;
        setNoAliasList(instruction, list);
        const size_t levels = length - list.size() - 1;
        sqtt_keep_levels(&instruction, levels);
        // Lanes with different operations get both, and a shuffle that has the tags.
        if (isa<ShuffleVectorInst>(instruction))
            for (Value* operand : instruction.operands())
                if (auto* operation = dyn_cast<BinaryOperator>(operand))
                    sqtt_keep_levels(operation, levels);
    }
}

#ifdef HAS_BACK_END_PASSES
namespace {

template <bool isBefore> struct TagPass : FunctionPass {
    static inline char ID;
    TagPass() : FunctionPass(ID) {}
    StringRef getPassName() const override { return "sqtt-markers: watch packed accesses"; }
    void getAnalysisUsage(AnalysisUsage& usage) const override { usage.setPreservesAll(); }

    bool runOnFunction(Function& function) override {
        if (hasScopeMap(function))
            isBefore ? tagScopes(function, false) : applyScopeTags(function);
        return false;
    }
};

// A dual-issue instruction is inserted, and then its two parts are removed.
struct PairPass : MachineFunctionPass, MachineFunction::Delegate {
    static inline char ID;
    MachineInstr* pair = nullptr;
    unsigned partsDue = 0;

    PairPass() : MachineFunctionPass(ID) {}
    StringRef getPassName() const override { return "sqtt-markers: watch dual issue"; }

    void getAnalysisUsage(AnalysisUsage& usage) const override {
        usage.setPreservesAll();
        MachineFunctionPass::getAnalysisUsage(usage);
    }

    bool runOnMachineFunction(MachineFunction& function) override {
        partsDue = 0;
        // A function has one delegate, and the plugin can be loaded twice.
        if (Function& source = function.getFunction(); hasScopeMap(source) && !source.hasFnAttribute("sqtt-watched")) {
            source.addFnAttr("sqtt-watched");
            function.setDelegate(this);
        }
        return false;
    }

    void MF_HandleInsertion(MachineInstr& made) override {
        pair = &made;
        partsDue = made.getMF()->getSubtarget().getInstrInfo()->getName(made.getOpcode()).starts_with("V_DUAL_") ? 2 : 0;
    }

    void MF_HandleRemoval(MachineInstr& part) override {
        partsDue = &part == pair ? 0 : partsDue;
        if (partsDue && partsDue-- && part.getDebugLoc())
            pair->setDebugLoc(sqtt_paired_location(&pair->getMF()->getFunction(), pair->getDebugLoc().get(), part.getDebugLoc().get()));
    }
};

} // namespace

void watchPackedCode(TargetPassConfig& passes) {
    // The load and store vectoriser runs between these two, unless it is turned off.
    if (const PassInfo* before = PassRegistry::getPassRegistry()->getPassInfo(StringRef("codegenprepare"))) {
        passes.insertPass(before->getTypeInfo(), new TagPass<true>);
        passes.insertPass(&LowerSwitchID, new TagPass<false>);
    }
    passes.insertPass(&FEntryInserterID, new PairPass);
}
#endif
