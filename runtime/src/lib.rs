//! The host side of sqtt-markers.
