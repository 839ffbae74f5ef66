// A program that makes the ROCTx and HIP calls that its arguments name, and prints the results of some.
// `thread`, `fork`, `daemon`, `capture`, `at-exit` and `repeat N` take the words up to their `end`.
#include "stand_in_hip.h"

#include <roctx.h>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace {

using Word = char**;

auto& kernels = *new std::set<std::string>;
void* graph;
thread_local Stream stream;
thread_local bool quiet;
Word last_words;

const void* kernel(const char* symbol) { return kernels.find(symbol)->c_str(); }

void print(long value)
{
    if (!quiet)
        dprintf(STDOUT_FILENO, "%ld\n", value);
}

Word end_of(Word word)
{
    const std::set<std::string> openers = {"thread", "fork", "daemon", "capture", "at-exit", "repeat"};
    for (int depth = 1; (depth += openers.count(*word) - !std::strcmp(*word, "end")) > 0;)
        ++word;
    return word;
}

// Each of the 21 launches has 6x5x4 workgroups of 3x2x1 threads and 64 bytes of LDS.
void launch_every_way(const char* symbol)
{
    const Dim3 grid{6, 5, 4}, block{3, 2, 1};
    const void* handle = kernel(symbol);
    Function function, from_library;
    hipModuleGetFunction(&function, nullptr, symbol);
    hipLibraryGetKernel(&from_library, nullptr, symbol);
    hipStreamCreate(&stream);
    HostLaunch host[2] = {{handle, grid, block, nullptr, 64, stream}, {handle, grid, block, nullptr, 64, stream}};
    ModuleLaunch module[2] = {{function, grid, block, 64, stream, nullptr}, {function, grid, block, 64, stream, nullptr}};
    const HostConfig host_config{grid, block, 64, stream, nullptr, 0};
    const ModuleConfig module_config{grid, block, 64, stream, nullptr, 0};

    hipLaunchKernel(handle, grid, block, nullptr, 64, stream);
    hipLaunchKernel_spt(handle, grid, block, nullptr, 64, stream);
    hipExtLaunchKernel(handle, grid, block, nullptr, 64, stream, nullptr, nullptr, 0);
    hipLaunchCooperativeKernel(handle, grid, block, nullptr, 64, stream);
    hipLaunchCooperativeKernel_spt(handle, grid, block, nullptr, 64, stream);
    hipLaunchKernelExC(&host_config, handle, nullptr);
    hipLaunchCooperativeKernelMultiDevice(host, 2, 0);
    hipExtLaunchMultiKernelMultiDevice(host, 2, 0);
    hipConfigureCall(grid, block, 64, stream);
    hipLaunchByPtr(handle);
    hipModuleLaunchKernel(function, 6, 5, 4, 3, 2, 1, 64, stream, nullptr, nullptr);
    hipModuleLaunchKernel(from_library, 6, 5, 4, 3, 2, 1, 64, stream, nullptr, nullptr);
    hipModuleLaunchCooperativeKernel(function, 6, 5, 4, 3, 2, 1, 64, stream, nullptr);
    hipModuleLaunchCooperativeKernelMultiDevice(module, 2, 0);
    hipDrvLaunchKernelEx(&module_config, function, nullptr, nullptr);
    hipExtModuleLaunchKernel(function, 17, 10, 4, 3, 2, 1, 64, stream, nullptr, nullptr, nullptr, nullptr, 0);
    hipHccModuleLaunchKernel(function, 18, 10, 4, 3, 2, 1, 64, stream, nullptr, nullptr, nullptr, nullptr);
    extModuleLaunchInC(function, 18, 10, 4, 3, 2, 1, 64, stream, nullptr, nullptr, nullptr, nullptr, 0);
    hccModuleLaunchInC(function, 18, 10, 4, 3, 2, 1, 64, stream, nullptr, nullptr, nullptr, nullptr);
}

void name_everything(const char* name)
{
    roctx_thread_id_t id = 0;
    print(roctxGetThreadId(&id) == 0 && id == static_cast<uint64_t>(gettid()));
    print(roctxNameOsThread(name) | roctxNameHsaAgent(name, nullptr) | roctxNameHipDevice(name, 0) | roctxNameHipStream(name, stream));
}

// The text is wiped and freed as soon as the call returns.
int push_from_heap(const char* name)
{
    char* copy = strdup(name);
    const int level = roctxRangePush(copy);
    explicit_bzero(copy, std::strlen(copy));
    std::free(copy);
    return level;
}

void run(Word word)
{
    std::vector<std::thread> threads;
    const auto join = [&] {
        for (; !threads.empty(); threads.pop_back())
            threads.back().join();
    };
    const auto block = [&] {
        const Word first = word;
        word = end_of(word) + 1;
        return first;
    };
    while (*word && std::strcmp(*word, "end")) {
        const std::string verb = *word++;
        if (verb == "push") print(push_from_heap(*word++));
        else if (verb == "pop") print(roctxRangePop());
        else if (verb == "start") print(roctxRangeStart(*word++));
        else if (verb == "stop") roctxRangeStop(std::atoi(*word++));
        else if (verb == "mark") roctxMark(*word++);
        else if (verb == "pause") print(roctxProfilerPause(0));
        else if (verb == "pause-thread") print(roctxProfilerPause(gettid()));
        else if (verb == "resume") print(roctxProfilerResume(0));
        else if (verb == "name") name_everything(*word++);
        else if (verb == "launch") hipLaunchKernel(kernel(*word++), {8, 1, 1}, {64, 1, 1}, nullptr, 0, stream);
        else if (verb == "launch-empty") print(hipLaunchKernel(kernel(*word++), {8, 1, 1}, {0, 1, 1}, nullptr, 0, stream));
        else if (verb == "launch-every-way") launch_every_way(*word++);
        else if (verb == "launch-graph") hipGraphLaunch(graph, stream);
        else if (verb == "launch-graph-spt") hipGraphLaunch_spt(graph, nullptr);
        else if (verb == "sleep") usleep(1000 * std::atoi(*word++));
        else if (verb == "quiet") quiet = true;
        else if (verb == "say") dprintf(STDOUT_FILENO, "%s\n", *word++);
        else if (verb == "raise") std::raise(std::atoi(*word++));
        else if (verb == "exit") std::exit(std::atoi(*word++));
        else if (verb == "exec") execv("/proc/self/exe", word - 1);
        else if (verb == "close-files") closefrom(3);
        else if (verb == "join") join();
        else if (verb == "thread") threads.emplace_back([body = block(), was_quiet = quiet] { quiet = was_quiet, run(body); });
        else if (verb == "at-exit") last_words = block(), std::atexit([] { run(last_words); });
        else if (verb == "repeat") {
            const long count = std::atol(*word++);
            const Word body = block();
            for (long turn = 0; turn < count; ++turn)
                run(body);
        } else if (verb == "fork" || verb == "daemon") {
            const Word body = block();
            const pid_t child = fork();
            if (child == 0)
                run(body), std::exit(0);
            if (verb == "fork")
                waitpid(child, nullptr, 0);
        } else if (verb == "capture") {
            hipStreamCreate(&stream);
            hipStreamBeginCapture(stream, 0);
            run(block());
            hipStreamEndCapture(stream, &graph);
        } else {
            std::fprintf(stderr, "unknown word %s\n", verb.c_str());
            std::exit(99);
        }
    }
    join();
}

} // namespace

int main(int, char** arguments)
{
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    for (Word word = arguments + 1; *word && word[1]; ++word)
        if (!std::strncmp(*word, "launch", 6)) {
            const char* symbol = kernels.insert(word[1]).first->c_str();
            __hipRegisterFunction(nullptr, symbol, nullptr, symbol, -1, nullptr, nullptr, nullptr, nullptr, nullptr);
        }
    run(arguments + 1);
}
