// Shows each function's final machine code to the pass just before it is printed, and takes back a location for
// every instruction. `machine.rs` declares the same structures.
#include "shim.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/DebugHandlerBase.h"
#include "llvm/CodeGen/MachineDominators.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDwarf.h"
#include "llvm/MC/MCSectionELF.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/MC/TargetRegistry.h"

using namespace llvm;

namespace {

constexpr uint32_t None = UINT32_MAX;

struct Span {
    uint32_t start, end;
};

struct Step {
    const DILocation* location;
    const DILocation* printedLocation;
    Text opcode;
    int64_t immediate;
    Span reads, writes;
    bool isPrologue, isBranch, loadsArgument, isSpill, touchesExec;
};

struct Block {
    const DILocation* padding;
    Span steps, successors;
    uint32_t loop;
    bool isAligned;
};

struct Cycle {
    const DILocation* location;
    uint32_t parent;
};

template <typename Item> struct Slice {
    Item* data;
    size_t size;
    Slice(std::vector<Item>& items) : data(items.data()), size(items.size()) {}
};

struct Code {
    const Function* function;
    Slice<Step> steps;
    Slice<Block> blocks;
    Slice<Cycle> loops;
    Slice<uint32_t> numbers;
};

} // namespace

extern "C" bool sqtt_locate_machine_code(Code* code);
extern "C" void sqtt_located_section(Text* name);

namespace {

// Without optimisation the load does not say what it reads.
bool loadsArgument(const MachineInstr& instruction) {
    return instruction.isDereferenceableInvariantLoad() && all_of(instruction.memoperands(), [](const MachineMemOperand* memory) {
        const auto* base = memory->getValue() ? dyn_cast<CallInst>(getUnderlyingObject(memory->getValue())) : nullptr;
        return !memory->getValue() || (base && base->getCalledOperand()->getName() == "llvm.amdgcn.kernarg.segment.ptr");
    });
}

bool isSpill(const MachineInstr& instruction) {
    const auto* slot = instruction.hasOneMemOperand() ? instruction.memoperands()[0]->getPseudoValue() : nullptr;
    const auto* fixed = dyn_cast_or_null<FixedStackPseudoSourceValue>(slot);
    return fixed && instruction.getMF()->getFrameInfo().isSpillSlotObjectIndex(fixed->getFrameIndex());
}

// The branch into a loop has the location of its statement.
const DILocation* statementOf(const MachineLoop& loop) {
    const BasicBlock* before = loop.getLoopPredecessor() ? loop.getLoopPredecessor()->getBasicBlock() : nullptr;
    return before ? before->getTerminator()->getDebugLoc().get() : nullptr;
}

struct Listing {
    std::vector<MachineInstr*> instructions;
    std::vector<Step> steps;
    std::vector<Block> blocks;
    // Register units and block numbers.
    std::vector<uint32_t> numbers;
    std::vector<Cycle> cycles;

    explicit Listing(MachineFunction& function) {
        DomTreeBase<MachineBasicBlock> dominators;
        dominators.recalculate(function);
        LoopInfoBase<MachineBasicBlock, MachineLoop> loops;
        loops.analyze(dominators);
        DenseMap<const MachineLoop*, uint32_t> loopNumbers{{nullptr, None}};
        for (MachineLoop* loop : loops.getLoopsInPreorder()) {
            cycles.push_back({statementOf(*loop), loopNumbers.lookup(loop->getParentLoop())});
            loopNumbers[loop] = cycles.size() - 1;
        }
        DenseMap<const MachineBasicBlock*, uint32_t> blockNumbers;
        for (const MachineBasicBlock& block : function)
            blockNumbers.try_emplace(&block, blockNumbers.size());
        for (MachineBasicBlock& block : function) {
            const uint32_t firstStep = steps.size();
            for (MachineInstr& instruction : block.instrs())
                if (!instruction.isBundle() && !instruction.isMetaInstruction())
                    add(instruction);
            const uint32_t firstSuccessor = numbers.size();
            for (const MachineBasicBlock* successor : block.successors())
                numbers.push_back(blockNumbers.lookup(successor));
            blocks.push_back({nullptr, {firstStep, uint32_t(steps.size())}, {firstSuccessor, uint32_t(numbers.size())},
                              loopNumbers.lookup(loops.getLoopFor(&block)), block.getAlignment() > 4 && !block.isEntryBlock()});
        }
    }

    // Nearly everything reads EXEC and MODE, so only a branch or an explicit operand counts as that.
    Span registers(const MachineInstr& instruction, bool written, bool& touchesExec) {
        const TargetRegisterInfo& names = *instruction.getMF()->getSubtarget().getRegisterInfo();
        const MCInstrDesc& kind = instruction.getDesc();
        // The operands past these only keep the liveness of whole tuples.
        const size_t own = instruction.getNumExplicitOperands() + kind.implicit_defs().size() + kind.implicit_uses().size();
        const bool hasMore = kind.isCall() || kind.isReturn() || instruction.isInlineAsm();
        const uint32_t start = numbers.size();
        for (const MachineOperand& operand : instruction.operands()) {
            if (!operand.isReg() || !operand.getReg().isPhysical() || operand.isDef() != written)
                continue;
            if ((operand.getOperandNo() >= own && !hasMore) || (!written && operand.isUndef()))
                continue;
            const StringRef name = names.getName(operand.getReg());
            const bool isExec = name.starts_with("EXEC");
            touchesExec |= isExec && (written || !operand.isImplicit());
            if (name != "MODE" && (!isExec || written || kind.isBranch()))
                for (auto unit : names.regunits(operand.getReg().asMCReg()))
                    numbers.push_back(uint32_t(unit));
            // The rest of a spill's operands are its address.
            if (!written && instruction.mayStore() && isSpill(instruction))
                break;
        }
        return {start, uint32_t(numbers.size())};
    }

    void add(MachineInstr& instruction) {
        const MachineOperand* first = instruction.getNumOperands() ? &instruction.getOperand(0) : nullptr;
        bool touchesExec = false;
        const Span reads = registers(instruction, false, touchesExec), writes = registers(instruction, true, touchesExec);
        const DILocation* printed = getBundleStart(instruction.getIterator())->getDebugLoc().get();
        if (printed && printed->isImplicitCode() && !printed->getLine())
            printed = nullptr;
        instructions.push_back(&instruction);
        steps.push_back({instruction.getDebugLoc().get(), printed,
                         instruction.getMF()->getSubtarget().getInstrInfo()->getName(instruction.getOpcode()),
                         first && first->isImm() ? first->getImm() : 0, reads, writes,
                         instruction.getFlag(MachineInstr::FrameSetup), instruction.getDesc().isBranch(),
                         loadsArgument(instruction), isSpill(instruction), touchesExec});
    }
};

// The printer gives a whole bundle one location. It prints the same code for the parts.
void unbundle(MachineBasicBlock& block) {
    for (MachineInstr& instruction : block.instrs())
        if (instruction.isBundledWithPred())
            instruction.unbundleFromPred();
    for (MachineInstr& instruction : make_early_inc_range(block))
        if (instruction.isBundle())
            instruction.eraseFromParent();
}

// In LLVM 19 only this kind of handler runs before the one that writes DWARF. Without its printer it does nothing
// but call `skippedNonDebugFunction` at the start of each function.
class Locator : public DebugHandlerBase {
    AsmPrinter& printer;
    DenseMap<const MachineInstr*, const MachineBasicBlock*> paddedBlocks;
    const MachineBasicBlock* padded = nullptr;
    bool hasLocated = false;

    // An empty instruction stands for the padding before a block, so that the padding has a location.
    void addPadding(MachineBasicBlock& block, const DILocation* location) {
        MachineFunction& function = *block.getParent();
        MachineBasicBlock* before = function.CreateMachineBasicBlock();
        function.insert(block.getIterator(), before);
        const MCInstrDesc& assembly = function.getSubtarget().getInstrInfo()->get(TargetOpcode::INLINEASM);
        paddedBlocks[BuildMI(before, DebugLoc(location), assembly).addExternalSymbol("").addImm(0)] = &block;
    }

    void skippedNonDebugFunction() override {
        MachineFunction& function = *printer.MF;
        paddedBlocks.clear();
        if (!hasScopeMap(function.getFunction()))
            return;
        Listing listing(function);
        Code code{&function.getFunction(), listing.steps, listing.blocks, listing.cycles, listing.numbers};
        if (!sqtt_locate_machine_code(&code))
            return function.getFunction().getContext().emitError("sqtt-markers: internal error, shown above: please report it");
        hasLocated = true;
        for (auto [instruction, step] : zip(listing.instructions, listing.steps)) {
            instruction->setDebugLoc(DebugLoc(step.location));
            if (step.isPrologue)
                instruction->setFlag(MachineInstr::FrameSetup);
        }
        auto listed = listing.blocks.begin();
        for (MachineBasicBlock& block : function) {
            unbundle(block);
            if (const DILocation* padding = listed++->padding)
                addPadding(block, padding);
        }
    }

    void beginInstruction(const MachineInstr* instruction) override { padded = paddedBlocks.lookup(instruction); }

    // This leaves nothing for the block's own alignment to add.
    void endInstruction() override {
        if (!padded)
            return;
        MCDwarfLineEntry::make(printer.OutStreamer.get(), printer.OutStreamer->getCurrentSectionOnly());
        printer.emitAlignment(padded->getAlignment(), nullptr, padded->getMaxBytesForAlignment());
    }

    void endModule() override {
        if (!hasLocated)
            return;
        Text name = StringRef();
        sqtt_located_section(&name);
        printer.OutStreamer->pushSection();
        printer.OutStreamer->switchSection(printer.OutContext.getELFSection(name.ref(), ELF::SHT_PROGBITS, 0));
        printer.OutStreamer->emitInt8(1);
        printer.OutStreamer->popSection();
    }

    void beginModule(Module*) override {}
    void setSymbolSize(const MCSymbol*, uint64_t) override {}
    void beginFunctionImpl(const MachineFunction*) override {}
    void endFunctionImpl(const MachineFunction*) override {}

public:
    explicit Locator(AsmPrinter& printer) : DebugHandlerBase(&printer), printer(printer) { Asm = nullptr; }
};

// The way to add a handler changed before LLVM 19 and again before 20. AMD's snapshots can have any, so the headers decide.
struct Otherwise {};
struct Preferred : Otherwise {};

template <typename Printer>
auto install(Printer& printer, std::unique_ptr<Locator> locator, Preferred) -> decltype(printer.addDebugHandler(std::move(locator))) {
    printer.addDebugHandler(std::move(locator));
}

template <typename Printer, typename Timed = typename Printer::HandlerInfo>
void install(Printer& printer, std::unique_ptr<Locator> locator, Preferred) {
    printer.addAsmPrinterHandler(Timed(std::move(locator), "sqtt", "sqtt-markers", "sqtt", "sqtt-markers"));
}

template <typename Printer> void install(Printer& printer, std::unique_ptr<Locator> locator, Otherwise) {
    printer.addAsmPrinterHandler(std::move(locator));
}

Target plainTarget;

AsmPrinter* makePrinter(TargetMachine& machine, std::unique_ptr<MCStreamer>&& streamer) {
    AsmPrinter* printer = plainTarget.createAsmPrinter(machine, std::move(streamer));
    if (!printer)
        return nullptr;
    install(*printer, std::make_unique<Locator>(*printer), Preferred());
    return printer;
}

} // namespace

// Before LLVM 21 a plugin cannot add a pass to the back end, but it can replace the target's printer.
void watchMachineCode() {
    [[maybe_unused]] static const bool once = [] {
        for (const Target& target : TargetRegistry::targets())
            if (StringRef(target.getName()).starts_with("amdg")) {
                plainTarget = target;
                TargetRegistry::RegisterAsmPrinter(const_cast<Target&>(target), makePrinter);
                break;
            }
        return true;
    }();
}
