//! What a kernel is written against.
#![no_std]
