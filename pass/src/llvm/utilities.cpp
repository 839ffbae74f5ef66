// IR utilities that LLVM's C API does not offer.
#include "shim.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

extern "C" {

// `place` is an instruction, a function or null.
void sqtt_report_error(Module* module, Value* place, const Text* message) {
    const Twine text = message->ref();
    LLVMContext& context = module->getContext();
    if (auto* instruction = dyn_cast_or_null<Instruction>(place))
        context.diagnose(DiagnosticInfoUnsupported(*instruction->getFunction(), text, instruction->getDebugLoc()));
    else if (auto* function = dyn_cast_or_null<Function>(place))
        context.diagnose(DiagnosticInfoUnsupported(*function, text, function->getSubprogram()));
    else
        context.emitError(text);
}

bool sqtt_inline_call(CallBase* call) {
    InlineFunctionInfo info;
    return InlineFunction(*call, info, /*MergeAttributes=*/true, nullptr, /*InsertLifetime=*/true).isSuccess();
}

Function* sqtt_clone_function(Function* function) {
    ValueToValueMapTy mapping;
    return CloneFunction(function, mapping);
}

void sqtt_delete_body(Function* function) {
    function->deleteBody();
    function->setComdat(nullptr);
}

BasicBlock* sqtt_split_block(Instruction* first) { return first->getParent()->splitBasicBlock(first); }

// Returns the end of a new block that runs before `before` if `condition` holds.
Instruction* sqtt_insert_if(Value* condition, Instruction* before) {
    return SplitBlockAndInsertIfThen(condition, before->getIterator(), /*Unreachable=*/false);
}

void sqtt_insert_workgroup_fence(Instruction* before, MDNode* addressSpaces) {
    const SyncScope::ID scope = before->getContext().getOrInsertSyncScopeID("workgroup");
    IRBuilder<>(before).CreateFence(AtomicOrdering::AcquireRelease, scope)->setMetadata("mmra", addressSpaces);
}

void sqtt_touch_only_hidden_memory(Value* callOrFunction) {
    if (auto* call = dyn_cast<CallBase>(callOrFunction))
        call->setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
    else
        cast<Function>(callOrFunction)->setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
}

void sqtt_forbid_contraction(Instruction* instruction, Instruction* model) {
    instruction->copyFastMathFlags(model);
    instruction->setHasAllowContract(false);
}

void sqtt_forget_block_address(BasicBlock* block) {
    if (BlockAddress* address = BlockAddress::lookup(block); address && address->use_empty())
        address->destroyConstant();
}

bool sqtt_constant_text(Value* pointer, Text* text) {
    StringRef found;
    if (!isa<Constant>(pointer) && !isa<GEPOperator>(pointer))
        return false;
    if (!getConstantStringInfo(pointer, found))
        return false;
    *text = found;
    return true;
}

// The pointer stored `offset` bytes after `address`, if that memory is constant.
Value* sqtt_constant_pointer_at(Module* module, Constant* address, uint64_t offset) {
    const DataLayout& layout = module->getDataLayout();
    const APInt distance(layout.getIndexTypeSizeInBits(address->getType()), offset);
    return ConstantFoldLoadFromConstPtr(address, PointerType::get(module->getContext(), 0), distance, layout);
}

Value* sqtt_underlying_object(Value* pointer) { return getUnderlyingObject(pointer, /*MaxLookup=*/32); }

uint64_t sqtt_size_in_bits(Module* module, Type* type) {
    return type->isSized() ? module->getDataLayout().getTypeSizeInBits(type).getKnownMinValue() : 0;
}

void sqtt_keep_globals(Module* module, GlobalValue** globals, size_t count) { appendToUsed(*module, {globals, count}); }

// Takes a global out of `llvm.used` and `llvm.compiler.used`.
void sqtt_release_global(GlobalValue* global) {
    removeFromUsedLists(*global->getParent(), [global](Constant* listed) { return listed == global; });
    global->removeDeadConstantUsers();
}

void sqtt_erase_named_metadata(Module* module, const Text* name) {
    if (NamedMDNode* node = module->getNamedMetadata(name->ref()))
        node->eraseFromParent();
}
}
