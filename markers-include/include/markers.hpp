// SQTT markers for C++: the C functions, their numeric overloads, and a scope guard.
// Compile with -DSQTT_ENABLED=1 -fpass-plugin=libsqttpass.so.
#ifndef SQTT_MARKERS_HPP
#define SQTT_MARKERS_HPP

#include "amd_sqtt_marker/sqtt_marker.h"

SQTT_DETAIL_INLINE void sqtt_marker_enter(uint32_t id) { sqtt_marker_enter_id(id); }
SQTT_DETAIL_INLINE void sqtt_marker_exit(uint32_t id) { sqtt_marker_exit_id(id); }
SQTT_DETAIL_INLINE void sqtt_marker_point(uint32_t id) { sqtt_marker_point_id(id); }

namespace sqtt {

// Keeps a scope open for as long as it lives.
class Scope {
public:
    SQTT_DETAIL_ANYWHERE explicit Scope(const char* name) : name_(name) { sqtt_marker_enter(name); }
    SQTT_DETAIL_ANYWHERE ~Scope() { sqtt_marker_exit(name_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

private:
    const char* name_;
};

} // namespace sqtt

#define SQTT_DETAIL_PASTE(a, b) a##b
#define SQTT_DETAIL_JOIN(a, b) SQTT_DETAIL_PASTE(a, b)

// Opens the scope `name` until the end of the enclosing block.
#define SQTT_SCOPE(name) const ::sqtt::Scope SQTT_DETAIL_JOIN(sqtt_scope_, __COUNTER__)(name)

#endif
