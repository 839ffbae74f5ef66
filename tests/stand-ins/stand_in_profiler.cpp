// A stand-in for AMD's ROCTx library together with rocprofv3's tool library. Its times are the host's.
//
// STAND_IN_EVENTS   a file that gets a line for each ROCTx call, dispatch and wait
// STAND_IN_PREFIX   where the results go, as rocprofv3's -d and -o; the process ID is appended
// STAND_IN_TRACES   under --att, a folder whose SYMBOL.att stands for each traced dispatch of SYMBOL
#include "stand_in_hip.h"

#include <cxxabi.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string setting(const char* name) { return std::getenv(name) ? std::getenv(name) : ""; }
bool is_set(const char* name) { return !setting(name).empty(); }

uint64_t now()
{
    timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1'000'000'000ull + time.tv_nsec;
}

std::string demangled(const std::string& symbol)
{
    const char* name = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
    return name ? name : symbol;
}

struct Record {
    std::string name;
    int operation; // of a marker: 0 for a mark, 1 for a pushed range, 2 for a started one
    pid_t thread;
    uint64_t correlation, start, end;
    Dim3 grid, block;
};

struct Profiler {
    std::mutex lock;
    const bool selected = is_set("ROCPROF_SELECTED_REGIONS"), counts = is_set("ROCPROF_SELECTED_REGIONS_REF_COUNT");
    bool on = !selected, controlled = false;
    int64_t count = 0, window = 0;
    uint64_t correlations = 0, last_id = 100;
    std::vector<Record> markers, dispatches;
    std::map<uint64_t, Record> started;
    std::map<std::string, int> iterations;
    std::map<pid_t, std::vector<Record>> stacks;

    Record begin(const char* name, int operation) { return {name, operation, gettid(), ++correlations, now(), 0, {}, {}}; }

    void finish(Record marker)
    {
        marker.end = marker.operation == 0 ? marker.start : now();
        markers.push_back(marker);
    }

    static std::string path(const std::string& suffix)
    {
        const std::filesystem::path path = setting("STAND_IN_PREFIX") + std::to_string(getpid()) + "_" + suffix;
        std::filesystem::create_directories(path.parent_path());
        return path;
    }

    // Under --selected-regions a file is named after its window, and no filter applies.
    void trace(const std::string& symbol)
    {
        const std::string wanted = is_set("STAND_IN_ITERATIONS") ? setting("STAND_IN_ITERATIONS") : "1";
        const bool filtered = !std::regex_search(demangled(symbol), std::regex(setting("STAND_IN_KERNELS")));
        if (!selected && (filtered || std::to_string(++iterations[symbol]) != wanted))
            return;
        const std::string folder = setting("STAND_IN_TRACES"), number = std::to_string(selected ? window : dispatches.size());
        std::error_code missing_or_there;
        std::filesystem::copy_file(folder + "/" + symbol + ".att", path("7_shader_engine_0_" + number + ".att"), missing_or_there);
        std::filesystem::copy_file(folder + "/code.out", path("gfx942_code_object_id_1.out"), missing_or_there);
    }

    // As rocprofv3 does, this leaves quotes inside a name as they are.
    void write_csv() const
    {
        std::ofstream kernels(path("kernel_trace.csv")), ranges(path("marker_api_trace.csv"));
        kernels << R"("Kind","Agent_Id","Queue_Id","Thread_Id","Dispatch_Id","Kernel_Name","Correlation_Id","Start_Timestamp",)"
                << R"("End_Timestamp","Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z")";
        for (const Record& one : dispatches)
            kernels << "\n\"KERNEL_DISPATCH\",\"Agent 1\",1," << one.thread << ',' << &one - dispatches.data() + 1 << ",\""
                    << demangled(one.name) << "\"," << one.correlation << ',' << one.start << ',' << one.end << ',' << one.block.x
                    << ',' << one.block.y << ',' << one.block.z << ',' << one.grid.x << ',' << one.grid.y << ',' << one.grid.z;
        ranges << R"("Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp")";
        for (const Record& one : markers)
            ranges << "\n\"MARKER_CORE_RANGE_API\",\"" << one.name << "\"," << getpid() << ',' << one.thread << ','
                   << one.correlation << ',' << one.start << ',' << one.end;
    }

    void write_json() const
    {
        const auto list = [](const std::vector<Record>& records, auto write) {
            std::ostringstream out;
            for (const Record& one : records)
                write(out << (&one == records.data() ? "{" : ",{"), one, &one - records.data() + 1) << '}';
            return '[' + out.str() + ']';
        };
        const auto common = [](std::ostream& out, const Record& one) -> auto& {
            return out << R"("thread_id":)" << one.thread << R"(,"correlation_id":{"internal":)" << one.correlation
                       << R"(},"start_timestamp":)" << one.start << R"(,"end_timestamp":)" << one.end;
        };
        const auto size = [](Dim3 size) {
            return R"({"x":)" + std::to_string(size.x) + R"(,"y":)" + std::to_string(size.y) + R"(,"z":)" + std::to_string(size.z) + '}';
        };
        std::ofstream(path("results.json"))
            << R"({"rocprofiler-sdk-tool":[{"metadata":{"pid":)" << getpid() << R"(},"kernel_symbols":)"
            << list(dispatches, [](auto& out, auto& one, auto id) -> auto& {
                   return out << R"("kernel_id":)" << id << R"(,"kernel_name":")" << one.name << R"(.kd")";
               })
            << R"(,"strings":{"buffer_records":[{"kind":"MARKER_CORE_RANGE_API","operations":)"
            << R"(["roctxMarkA","roctxThreadRangeA","roctxProcessRangeA"]}],"marker_api":)"
            << list(markers, [](auto& out, auto& one, auto) -> auto& {
                   return out << R"("key":)" << one.correlation << R"(,"value":)" << std::quoted(one.name);
               })
            << R"(},"buffer_records":{"marker_api":)"
            << list(markers, [&](auto& out, auto& one, auto) -> auto& {
                   return common(out, one) << R"(,"kind":0,"operation":)" << one.operation;
               })
            << R"(,"kernel_dispatch":)"
            << list(dispatches, [&](auto& out, auto& one, auto id) -> auto& {
                   return common(out, one) << R"(,"dispatch_info":{"agent_id":{"handle":7},"queue_id":{"handle":1},"kernel_id":)" << id
                                           << R"(,"dispatch_id":)" << id << R"(,"workgroup_size":)" << size(one.block)
                                           << R"(,"grid_size":)" << size(one.grid) << '}';
               })
            << "}}]}";
    }
};

Profiler& profiler()
{
    static auto* one = new Profiler;
    return *one;
}

// Holds the lock for one call, and notes the call.
struct Call : std::lock_guard<std::mutex> {
    explicit Call(const std::string& line) : lock_guard(profiler().lock)
    {
        if (is_set("STAND_IN_EVENTS"))
            std::ofstream(setting("STAND_IN_EVENTS"), std::ios::app) << line + '\n';
    }
};

__attribute__((destructor)) void write_results()
{
    if (!is_set("STAND_IN_PREFIX") || profiler().correlations == 0)
        return;
    if (setting("STAND_IN_FORMATS").find("csv") != std::string::npos)
        profiler().write_csv();
    if (setting("STAND_IN_FORMATS").find("json") != std::string::npos)
        profiler().write_json();
}

} // namespace

extern "C" {

void stand_in_dispatch(const char* symbol, Dim3 grid, Dim3 block)
{
    const Call call("dispatch " + demangled(symbol));
    Profiler& p = profiler();
    if (!p.on)
        return;
    // A dispatch takes the correlation ID of its thread's innermost range.
    const auto& stack = p.stacks[gettid()];
    const uint64_t start = now(), correlation = stack.empty() ? ++p.correlations : stack.back().correlation;
    p.dispatches.push_back({symbol, 0, gettid(), correlation, start, start + 1000, grid, block});
    if (is_set("STAND_IN_ATT"))
        p.trace(symbol);
}

void stand_in_wait() { const Call call("wait"); }

void roctxMarkA(const char* name)
{
    const Call call(std::string("mark ") + name);
    if (profiler().on)
        profiler().finish(profiler().begin(name, 0));
}

int roctxRangePushA(const char* name)
{
    const Call call(std::string("push ") + name);
    auto& stack = profiler().stacks[gettid()];
    if (profiler().on)
        stack.push_back(profiler().begin(name, 1));
    return stack.size() - 1;
}

int roctxRangePop()
{
    const Call call("pop");
    auto& stack = profiler().stacks[gettid()];
    if (stack.empty())
        return -1;
    profiler().finish(stack.back());
    stack.pop_back();
    return stack.size();
}

// Its IDs differ from those of libsqttroctx.so, so that a test sees whether they are translated.
uint64_t roctxRangeStartA(const char* name)
{
    const Call call(std::string("start ") + name);
    profiler().started[++profiler().last_id] = profiler().begin(name, 2);
    return profiler().last_id;
}

void roctxRangeStop(uint64_t id)
{
    const Call call("stop " + std::to_string(id));
    if (const auto range = profiler().started.extract(id))
        profiler().finish(range.mapped());
}

int roctxProfilerPause(uint64_t)
{
    const Call call("pause");
    Profiler& p = profiler();
    if (!p.controlled || !p.counts || --p.count == 0)
        p.on = false;
    return p.controlled = true, 0;
}

int roctxProfilerResume(uint64_t)
{
    const Call call("resume");
    Profiler& p = profiler();
    if ((!p.counts || p.count++ == 0) && !p.on)
        p.on = true, ++p.window;
    return p.controlled = true, 0;
}

int roctxGetThreadId(uint64_t* id) { return Call("thread-id"), *id = gettid(), 0; }
int roctxNameOsThread(const char* name) { return Call(std::string("name-thread ") + name), 0; }
int roctxNameHsaAgent(const char* name, const void*) { return Call(std::string("name-agent ") + name), 0; }
int roctxNameHipDevice(const char* name, int) { return Call(std::string("name-device ") + name), 0; }
int roctxNameHipStream(const char* name, const void*) { return Call(std::string("name-stream ") + name), 0; }

} // extern "C"
