// What the shim's files share. The shim holds only what LLVM's C API lacks; `shim.rs` declares it for Rust.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

// From LLVM 21 on, a plugin can add passes to the back end.
#if __has_include("llvm/Target/RegisterTargetPassConfigCallback.h")
#define HAS_BACK_END_PASSES
#endif

namespace llvm {
class PassBuilder;
class TargetPassConfig;
}

// The compiler's state while one stage of the pass runs.
struct Host {
    llvm::PassBuilder& builder;
    llvm::FunctionAnalysisManager& analyses;
    unsigned speedLevel;
};

void watchMovedCode(llvm::PassBuilder& builder);
void watchRewrittenCode(llvm::PassBuilder& builder);
void watchPackedCode(llvm::TargetPassConfig& passes);
void watchMachineCode();

// Called before and after a vectoriser, these put what it packs in the common scopes of its parts.
void tagScopes(llvm::Function& function, bool withArithmetic);
void applyScopeTags(llvm::Function& function);

// Gives an instruction back the location `own`, as far as its debug information allows.
void relocate(llvm::Instruction& instruction, llvm::DILocation* own);

// Whether the pass has run on the function, and the code object will say where its instructions came from.
bool hasScopeMap(const llvm::Function& function);

// Borrowed bytes.
struct Text {
    const char* data;
    size_t size;
    Text(llvm::StringRef text) : data(text.data()), size(text.size()) {}
    llvm::StringRef ref() const { return {data, size}; }
};
