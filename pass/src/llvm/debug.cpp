// Debug information: the C API cannot add to a unit that exists, nor read a subprogram's name.
#include "shim.h"

#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfo.h"

using namespace llvm;

namespace {

DISubprogram* makeSubprogram(Module& module, DICompileUnit* unit, DIFile* file, StringRef name, unsigned line) {
    DIBuilder builder(module);
    DISubroutineType* type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
    const auto flags = DISubprogram::SPFlagDefinition | DISubprogram::SPFlagLocalToUnit | DISubprogram::SPFlagOptimized;
    DISubprogram* made = builder.createFunction(file, name, "", file, line, type, line, DINode::FlagArtificial, flags);
    made->replaceUnit(unit);
    return made;
}

bool isWritten(const DICompileUnit& unit) {
    return unit.getEmissionKind() == DICompileUnit::FullDebug || unit.getEmissionKind() == DICompileUnit::LineTablesOnly;
}

DICompileUnit* unitOf(const Function& function) { return function.getSubprogram() ? function.getSubprogram()->getUnit() : nullptr; }

} // namespace

bool hasScopeMap(const Function& function) {
    return unitOf(function) && isWritten(*unitOf(function)) && function.getParent()->getNamedMetadata("sqtt.markers");
}

extern "C" {

bool sqtt_is_for_debugger(const Function* function) {
    return unitOf(*function) && unitOf(*function)->getEmissionKind() == DICompileUnit::FullDebug;
}

// A unit of line tables alone.
DICompileUnit* sqtt_add_unit(Module* module, const Text* fileName) {
    if (!module->getModuleFlag("Debug Info Version"))
        module->addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
    if (!module->getModuleFlag("Dwarf Version"))
        module->addModuleFlag(Module::Max, "Dwarf Version", 5);
    DIBuilder builder(*module);
    DIFile* file = builder.createFile(fileName->ref(), "");
    return builder.createCompileUnit(dwarf::DW_LANG_C99, file, "sqtt-markers", true, "", 0, "", DICompileUnit::LineTablesOnly);
}

// Whether the code object will say which functions were inlined into this one. Locations that exist only for
// remarks are not written.
bool sqtt_describes_inlining(Function* function) {
    DICompileUnit* unit = unitOf(*function);
    if (!unit)
        return false;
    // With this the inliner would drop the callees' frames.
    function->removeFnAttr("no-inline-line-tables");
    // With split DWARF the frames would otherwise lie in another file.
    unit->setSplitDebugInlining(true);
    return isWritten(*unit);
}

// Moves a function into `unit`. Without locations of its own, each block gets a line of the unit's file, so that
// a location that is merged from two blocks has line 0, as with real lines.
void sqtt_describe(Function* function, DICompileUnit* unit) {
    if (DISubprogram* own = function->getSubprogram())
        return own->replaceUnit(unit);
    stripDebugInfo(*function);
    DISubprogram* made = makeSubprogram(*function->getParent(), unit, unit->getFile(), function->getName(), 1);
    function->setSubprogram(made);
    unsigned line = 0;
    for (BasicBlock& block : *function) {
        const DebugLoc location(DILocation::get(function->getContext(), ++line, 1, made));
        for (Instruction& instruction : block)
            if (!isa<AllocaInst>(instruction))
                instruction.setDebugLoc(location);
    }
}

DISubprogram* sqtt_add_frame(Function* function, const Text* name) {
    DISubprogram* own = function->getSubprogram();
    return makeSubprogram(*function->getParent(), own->getUnit(), own->getFile(), name->ref(), 0);
}

// Makes a location look inlined from `frames`, outermost first. Every frame, and the function round them,
// is on the location's own line and in its own block, so a debugger keeps its lines and variables.
DILocation* sqtt_nest_location(DILocation* own, DISubprogram** frames, size_t count) {
    LLVMContext& context = own->getContext();
    DILocation* nested = DILocation::get(context, own->getLine(), 0, own->getScope(), own->getInlinedAt());
    for (size_t level = 0; level < count; level++) {
        DILocalScope* scope = frames[level];
        if (scope->getFile() != own->getFile())
            scope = DILexicalBlockFile::get(context, scope, own->getFile(), 0);
        nested = DILocation::get(context, own->getLine(), level + 1 == count ? own->getColumn() : 0, scope, nested);
    }
    return nested;
}

DILocation* sqtt_own_location(Function* function, bool isOpening) {
    DISubprogram* own = function->getSubprogram();
    return DILocation::get(function->getContext(), isOpening ? own->getScopeLine() : 0, 0, own);
}

// DWARF has no use for the flag, so it can mark a location that stands where LLVM would have none.
DILocation* sqtt_unprinted(DILocation* own) { return DILocation::get(own->getContext(), 0, 0, own->getScope(), own->getInlinedAt(), true); }

DILocation* sqtt_inline_at(DILocation* own, DILocation* call) {
    return DILocation::get(own->getContext(), own->getLine(), own->getColumn(), own->getScope(), call, own->isImplicitCode());
}

DISubprogram* sqtt_frame_of(DILocation* location) { return location->getScope()->getSubprogram(); }

void sqtt_frame_name(DISubprogram* frame, Text* name) { *name = frame->getName(); }

// That operand of the loop which the branch closes, if it is a location.
DILocation* sqtt_loop_location(Instruction* branch, unsigned index) {
    MDNode* loop = branch->getMetadata(LLVMContext::MD_loop);
    return loop && loop->isDistinct() && index < loop->getNumOperands() ? dyn_cast_or_null<DILocation>(loop->getOperand(index)) : nullptr;
}

// In place, since all of a loop's branches must share the node.
void sqtt_set_loop_location(Instruction* branch, unsigned index, DILocation* location) {
    branch->getMetadata(LLVMContext::MD_loop)->replaceOperandWith(index, location);
}
}
