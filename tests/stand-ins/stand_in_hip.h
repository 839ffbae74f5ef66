// The part of HIP's C interface that the stand-in library has. It is declared here, because the
// installed headers may be older than some of the functions.
#pragma once

#include <cstddef>
#include <cstdint>

struct Dim3 {
    uint32_t x, y, z;
};
using Stream = struct ihipStream_t*;
using Event = struct ihipEvent_t*;
using Function = struct ihipModuleSymbol_t*;

struct HostLaunch {
    const void* kernel;
    Dim3 grid, block;
    void** arguments;
    size_t lds;
    Stream stream;
};
struct ModuleLaunch {
    Function function;
    Dim3 grid, block;
    unsigned lds;
    Stream stream;
    void** arguments;
};
struct HostConfig {
    Dim3 grid, block;
    size_t lds;
    Stream stream;
    void* attributes;
    unsigned attribute_count;
};
struct ModuleConfig {
    Dim3 grid, block;
    unsigned lds;
    Stream stream;
    void* attributes;
    unsigned attribute_count;
};

#define BY_HANDLE(Lds) const void *kernel, Dim3 grid, Dim3 block, void **, Lds, Stream stream
#define BY_FUNCTION(Lds)                                                                                     \
    Function function, uint32_t x, uint32_t y, uint32_t z, uint32_t bx, uint32_t by, uint32_t bz, Lds, Stream stream, \
        void **

// HIP 5 exports these two under their C++ names, and later releases also under their C names.
int hipExtModuleLaunchKernel(BY_FUNCTION(size_t), void**, Event, Event, uint32_t);
int hipHccModuleLaunchKernel(BY_FUNCTION(size_t), void**, Event, Event);
int extModuleLaunchInC(BY_FUNCTION(size_t), void**, Event, Event, uint32_t) asm("hipExtModuleLaunchKernel");
int hccModuleLaunchInC(BY_FUNCTION(size_t), void**, Event, Event) asm("hipHccModuleLaunchKernel");

extern "C" {
void __hipRegisterFunction(void**, const void* kernel, char*, const char* name, unsigned, void*, void*, void*, void*, int*);
int hipLaunchKernel(BY_HANDLE(size_t));
int hipLaunchKernel_spt(BY_HANDLE(size_t));
int hipExtLaunchKernel(BY_HANDLE(size_t), Event, Event, int);
int hipLaunchCooperativeKernel(BY_HANDLE(unsigned));
int hipLaunchCooperativeKernel_spt(BY_HANDLE(unsigned));
int hipLaunchKernelExC(const HostConfig*, const void* kernel, void**);
int hipLaunchCooperativeKernelMultiDevice(HostLaunch*, int count, unsigned);
int hipExtLaunchMultiKernelMultiDevice(HostLaunch*, int count, unsigned);
int hipConfigureCall(Dim3 grid, Dim3 block, size_t, Stream);
int hipLaunchByPtr(const void* kernel);
int hipModuleGetFunction(Function*, void* module, const char* name);
int hipLibraryGetKernel(Function*, void* library, const char* name);
int hipModuleLaunchKernel(BY_FUNCTION(unsigned), void**);
int hipModuleLaunchCooperativeKernel(BY_FUNCTION(unsigned));
int hipModuleLaunchCooperativeKernelMultiDevice(ModuleLaunch*, unsigned count, unsigned);
int hipDrvLaunchKernelEx(const ModuleConfig*, Function, void**, void**);
int hipStreamCreate(Stream*);
int hipStreamBeginCapture(Stream, int mode);
int hipStreamEndCapture(Stream, void** graph);
int hipGraphLaunch(void* graph, Stream);
int hipGraphLaunch_spt(void* graph, Stream);
int hipDeviceSynchronize();

// How the stand-in profiler, if it is loaded, hears of the GPU's work. The grid is in threads.
void stand_in_dispatch(const char* symbol, Dim3 grid, Dim3 block) __attribute__((weak));
void stand_in_wait() __attribute__((weak));
}
