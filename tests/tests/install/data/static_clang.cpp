// A clang whose compiler has LLVM linked in statically, as ROCm 6.4 to 7.2 appear to have.
// Its driver is the real clang's, told that this program is the compiler.
#include "clang/Frontend/CompilerInstance.h"
#include "clang/FrontendTool/Utils.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <unistd.h>

// Debian's clang libraries call Polly, whose archive is in another package.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "none", "", [](llvm::PassBuilder&) {}};
}

int main(int argc, const char** argv) {
    if (argc < 2 || llvm::StringRef(argv[1]) != "-cc1") {
        std::vector<const char*> driver(argv, argv + argc);
        driver.insert(driver.end(), {"-no-canonical-prefixes", "-fno-integrated-cc1", "-B" LLVM_PREFIX "/bin",
                                     "-resource-dir=" LLVM_PREFIX "/lib/clang/22", nullptr});
        return execv(LLVM_PREFIX "/bin/clang", const_cast<char**>(driver.data()));
    }
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    clang::CompilerInstance compiler;
    compiler.createVirtualFileSystem();
    compiler.createDiagnostics();
    const llvm::ArrayRef<const char*> arguments(argv + 2, argv + argc);
    if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments, compiler.getDiagnostics(), argv[0]))
        return 1;
    compiler.createDiagnostics();
    return !clang::ExecuteCompilerInvocation(&compiler);
}
