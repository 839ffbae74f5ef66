// Stops a compiler that this plugin was not built for, before anything of LLVM's is called.
#include "llvm/Config/llvm-config.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <string>
#include <unistd.h>

namespace {

template <typename Signature> Signature* hostFunction(const char* symbol) {
    return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, symbol));
}

// Such as "22.1.8" or "20.0.0git"; empty if the host does not say. A static host has no LLVMGetVersion.
std::string hostVersion() {
    for (const char* symbol : {"_ZN5clang19getClangFullVersionB5cxx11Ev", "_ZN3lld13getLLDVersionB5cxx11Ev"}) {
        auto* describe = hostFunction<std::string()>(symbol);
        const std::string banner = describe ? describe() : "";
        for (const char* label : {"clang version ", "LLD "})
            if (const size_t at = banner.find(label); at != std::string::npos) {
                const size_t start = at + strlen(label);
                return banner.substr(start, banner.find(' ', start) - start);
            }
    }
    unsigned major, minor, patch;
    auto* getVersion = hostFunction<void(unsigned*, unsigned*, unsigned*)>("LLVMGetVersion");
    if (!getVersion)
        return "";
    getVersion(&major, &minor, &patch);
    return std::to_string(major) + '.' + std::to_string(minor) + '.' + std::to_string(patch);
}

// Where one of this library's own dynamic tables is. The loader has made the addresses absolute.
template <typename Entry> const Entry* dynamicTable(ElfW(Sxword) tag) {
    for (const ElfW(Dyn)* entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == tag)
            return reinterpret_cast<const Entry*>(entry->d_un.d_ptr);
    return nullptr;
}

// `build.rs` makes every import from LLVM weak, so one that the host lacks is a null pointer by now.
const char* firstMissingImport() {
    const auto* hashTable = dynamicTable<ElfW(Word)>(DT_GNU_HASH);
    const auto* symbols = dynamicTable<ElfW(Sym)>(DT_SYMTAB);
    // Imports are not hashed, and come before the first symbol that is.
    for (ElfW(Word) index = 1; hashTable && index < hashTable[1]; ++index) {
        const char* name = dynamicTable<char>(DT_STRTAB) + symbols[index].st_name;
        const bool isOptionalInitialiser = strncmp(name, "_ZTH", 4) == 0;
        if (strstr(name, "4llvm") && !isOptionalInitialiser && !dlsym(RTLD_DEFAULT, name))
            return name;
    }
    return nullptr;
}

} // namespace

// Exits on a mismatch: returning would mean filling in a structure whose size depends on the host's plugin API.
extern "C" void sqtt_require_matching_host() {
    const std::string host = hostVersion();
    // A snapshot, such as AMD's 22.0.0git, is not the release 22.1 that follows it.
    const std::string series = std::to_string(LLVM_VERSION_MAJOR) + '.' + std::to_string(LLVM_VERSION_MINOR) + '.';
    const bool isSameSeries = host.empty() || host.compare(0, series.size(), series) == 0;
    const char* missing = isSameSeries ? firstMissingImport() : nullptr;
    if (isSameSeries && !missing)
        return;

    Dl_info plugin{};
    dladdr(reinterpret_cast<void*>(&hostVersion), &plugin);
    char program[4096] = "";
    const bool isClang = readlink("/proc/self/exe", program, sizeof program - 1) > 0 && strstr(strrchr(program, '/'), "clang");
    const char* compiler = isClang ? program : "YOUR_HIPCC";
    fprintf(stderr, "error: sqtt-markers: %s was built for LLVM " LLVM_VERSION_STRING ", and this compiler uses %s%s%s%s\n",
            plugin.dli_fname, host.empty() ? "another LLVM" : "LLVM ", host.c_str(),
            missing ? ", in a build that lacks " : "", missing ? missing : "");
    fprintf(stderr, "Build the plugin for it with:  sqtt-markers setup --compiler %s\n", compiler);
    fprintf(stderr, "Then take its flags from:      sqtt-markers flags --compiler %s\n", compiler);
    exit(EXIT_FAILURE);
}
