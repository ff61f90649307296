//! Tests of the library through its public interface.

#![cfg(test)]

mod aggregation;
mod corpus;
mod laws;
mod objects;
mod reader;
mod writes;
