// A stand-in for libamdhip64, for machines without a GPU. It checks and reports launches, and runs no kernel.
// STAND_IN_MALLOC_STATUS makes hipMalloc fail with that code.
#include "stand_in_hip.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <pthread.h>

struct ihipModuleSymbol_t {
    std::string name;
};

struct Dispatch {
    const char* symbol;
    Dim3 threads, block;
};

struct ihipStream_t {
    std::vector<Dispatch>* capture = nullptr;
};

namespace {

constexpr int invalid_configuration = 9, invalid_device_function = 98, not_permitted_while_capturing = 900;

std::mutex lock;
const int lock_survives_fork = pthread_atfork([] { lock.lock(); }, [] { lock.unlock(); }, [] { lock.unlock(); });
std::atomic<int> captures;
thread_local std::vector<HostConfig> configured;

// Kernels register before main, and may launch after the static destructors.
auto& symbols()
{
    static auto* all = new std::map<const void*, const char*>;
    return *all;
}

const char* symbol_of(const void* kernel)
{
    const std::lock_guard<std::mutex> guard(lock);
    const auto found = symbols().find(kernel);
    return found == symbols().end() ? nullptr : found->second;
}

// Handles 0, 1 and 2 are the built-in streams.
auto* capture_of(Stream stream) { return reinterpret_cast<uintptr_t>(stream) > 2 ? stream->capture : nullptr; }

int queue(const Dispatch& dispatch, Stream stream)
{
    if (!dispatch.symbol)
        return invalid_device_function;
    if (dispatch.block.x == 0 || dispatch.threads.x == 0)
        return invalid_configuration;
    if (auto* capture = capture_of(stream))
        capture->push_back(dispatch);
    else if (stand_in_dispatch)
        stand_in_dispatch(dispatch.symbol, dispatch.threads, dispatch.block);
    return 0;
}

int launch(const char* symbol, Dim3 grid, Dim3 block, Stream stream)
{
    return queue({symbol, {grid.x * block.x, grid.y * block.y, grid.z * block.z}, block}, stream);
}

int launch_each(HostLaunch* list, int count)
{
    int status = 0;
    // Through the exported name, as a real runtime might: the launch must still count once.
    for (const HostLaunch* one = list; one != list + count; ++one)
        status |= hipLaunchKernel(one->kernel, one->grid, one->block, one->arguments, one->lds, one->stream);
    return status;
}

int launch_graph(void* graph, Stream stream)
{
    for (const Dispatch& dispatch : *static_cast<std::vector<Dispatch>*>(graph))
        queue(dispatch, stream);
    return 0;
}

int wait()
{
    if (stand_in_wait)
        stand_in_wait();
    return 0;
}

int copy(void* to, const void* from, size_t bytes)
{
    std::memcpy(to, from, bytes);
    return wait();
}

} // namespace

#define LAUNCH_BY_HANDLE { return launch(symbol_of(kernel), grid, block, stream); }
#define LAUNCH_BY_WORKGROUPS { return launch(function->name.c_str(), {x, y, z}, {bx, by, bz}, stream); }
#define LAUNCH_BY_THREADS { return queue({function->name.c_str(), {x, y, z}, {bx, by, bz}}, stream); }

int hipExtModuleLaunchKernel(BY_FUNCTION(size_t), void**, Event, Event, uint32_t) LAUNCH_BY_THREADS
int hipHccModuleLaunchKernel(BY_FUNCTION(size_t), void**, Event, Event) LAUNCH_BY_THREADS
int extModuleLaunchInC(BY_FUNCTION(size_t), void**, Event, Event, uint32_t) LAUNCH_BY_THREADS
int hccModuleLaunchInC(BY_FUNCTION(size_t), void**, Event, Event) LAUNCH_BY_THREADS

extern "C" {

int hipLaunchKernel(BY_HANDLE(size_t)) LAUNCH_BY_HANDLE
int hipLaunchKernel_spt(BY_HANDLE(size_t)) LAUNCH_BY_HANDLE
int hipExtLaunchKernel(BY_HANDLE(size_t), Event, Event, int) LAUNCH_BY_HANDLE
int hipLaunchCooperativeKernel(BY_HANDLE(unsigned)) LAUNCH_BY_HANDLE
int hipLaunchCooperativeKernel_spt(BY_HANDLE(unsigned)) LAUNCH_BY_HANDLE
int hipModuleLaunchKernel(BY_FUNCTION(unsigned), void**) LAUNCH_BY_WORKGROUPS
int hipModuleLaunchCooperativeKernel(BY_FUNCTION(unsigned)) LAUNCH_BY_WORKGROUPS
int hipLaunchCooperativeKernelMultiDevice(HostLaunch* list, int count, unsigned) { return launch_each(list, count); }
int hipExtLaunchMultiKernelMultiDevice(HostLaunch* list, int count, unsigned) { return launch_each(list, count); }
int hipGraphLaunch(void* graph, Stream stream) { return launch_graph(graph, stream); }
int hipGraphLaunch_spt(void* graph, Stream stream) { return launch_graph(graph, stream); }

int hipLaunchKernelExC(const HostConfig* config, const void* kernel, void**)
{
    return launch(symbol_of(kernel), config->grid, config->block, config->stream);
}

int hipDrvLaunchKernelEx(const ModuleConfig* config, Function function, void**, void**)
{
    return launch(function->name.c_str(), config->grid, config->block, config->stream);
}

int hipModuleLaunchCooperativeKernelMultiDevice(ModuleLaunch* list, unsigned count, unsigned)
{
    int status = 0;
    for (const ModuleLaunch* one = list; one != list + count; ++one)
        status |= launch(one->function->name.c_str(), one->grid, one->block, one->stream);
    return status;
}

int __hipPushCallConfiguration(Dim3 grid, Dim3 block, size_t lds, Stream stream)
{
    configured.push_back({grid, block, lds, stream, nullptr, 0});
    return 0;
}

int __hipPopCallConfiguration(Dim3* grid, Dim3* block, size_t* lds, Stream* stream)
{
    const HostConfig top = configured.back();
    configured.pop_back();
    *grid = top.grid, *block = top.block, *lds = top.lds, *stream = top.stream;
    return 0;
}

int hipConfigureCall(Dim3 grid, Dim3 block, size_t lds, Stream stream)
{
    return __hipPushCallConfiguration(grid, block, lds, stream);
}

int hipLaunchByPtr(const void* kernel)
{
    HostConfig top;
    __hipPopCallConfiguration(&top.grid, &top.block, &top.lds, &top.stream);
    return launch(symbol_of(kernel), top.grid, top.block, top.stream);
}

void** __hipRegisterFatBinary(void* binary) { return static_cast<void**>(binary); }
void __hipUnregisterFatBinary(void**) {}
void __hipRegisterVar(void**, void*, char*, char*, int, size_t, int, int) {}

void __hipRegisterFunction(void**, const void* kernel, char*, const char* name, unsigned, void*, void*, void*, void*, int*)
{
    const std::lock_guard<std::mutex> guard(lock);
    symbols()[kernel] = name;
}

int hipLibraryGetKernel(Function* function, void*, const char* name) { return *function = new ihipModuleSymbol_t{name}, 0; }
int hipModuleGetFunction(Function* function, void*, const char* name) { return *function = new ihipModuleSymbol_t{name}, 0; }
const char* hipKernelNameRef(Function function) { return function->name.c_str(); }
int hipModuleLoadData(const void** module, const void* image) { return *module = image, std::memcmp(image, "\177ELF", 4) != 0; }
int hipModuleUnload(void*) { return 0; }

int hipStreamCreate(Stream* stream) { return *stream = new ihipStream_t, 0; }
int hipStreamDestroy(Stream stream) { return delete stream, 0; }
int hipStreamBeginCapture(Stream stream, int) { return stream->capture = new std::vector<Dispatch>, ++captures, 0; }
int hipStreamEndCapture(Stream stream, void** graph) { return *graph = stream->capture, stream->capture = nullptr, --captures, 0; }
int hipStreamIsCapturing(Stream stream, int* state) { return *state = capture_of(stream) != nullptr, 0; }
int hipStreamSynchronize(Stream) { return wait(); }
int hipDeviceSynchronize() { return captures > 0 ? not_permitted_while_capturing : wait(); }

int hipEventCreate(Event* event) { return *event = nullptr, 0; }
int hipEventDestroy(Event) { return 0; }
int hipEventRecord(Event, Stream) { return 0; }
int hipEventSynchronize(Event) { return wait(); }
int hipEventElapsedTime(float* milliseconds, Event, Event) { return *milliseconds = 0.5f, 0; }

int hipMalloc(void** address, size_t bytes)
{
    const char* status = std::getenv("STAND_IN_MALLOC_STATUS");
    return status ? std::atoi(status) : (*address = std::calloc(bytes, 1), 0);
}

int hipMallocAsync(void** address, size_t bytes, Stream) { return hipMalloc(address, bytes); }
int hipFree(void* address) { return std::free(address), 0; }
int hipMemsetD8(void* address, unsigned char value, size_t bytes) { return std::memset(address, value, bytes), 0; }
int hipMemcpy(void* to, const void* from, size_t bytes, int) { return copy(to, from, bytes); }
int hipMemcpyHtoD(void* to, const void* from, size_t bytes) { return copy(to, from, bytes); }
int hipMemcpyDtoH(void* to, const void* from, size_t bytes) { return copy(to, from, bytes); }

int hipGetDeviceCount(int* count) { return *count = 1, 0; }
int hipSetDevice(int) { return 0; }
int hipGetLastError() { return 0; }
const char* hipGetErrorName(int) { return "hipErrorUnknown"; }
const char* hipGetErrorString(int) { return "an error of the stand-in"; }

int hipGetDeviceProperties(char* properties, int)
{
    constexpr size_t architecture_name_at = 396;
    std::strcpy(properties, "Stand-in GPU");
    std::strcpy(properties + architecture_name_at, "gfx942:sramecc+:xnack-");
    return 0;
}

} // extern "C"
