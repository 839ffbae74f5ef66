//! `list-ids` and `cost`, on what the compiler and the linker really write.

mod captures;
mod containers;
mod cost;
mod damage;
mod listing;
mod occupancy;
mod support;
