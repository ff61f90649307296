//! How fast and how small a check is: `cargo bench --bench speed [-- controller|commands|search|growth [ROW]]`.
//!
//! It needs GNU `time`, and for `search` also `spin` and a C compiler. Each contestant is a whole
//! process, timed in turn with its peers so that a busy machine slows them all alike.

#![expect(
    clippy::unwrap_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "a benchmark prints its results, and has nobody to hand an error to"
)]

mod commands;
mod controller;
mod growth;
mod process;
mod search;
#[path = "../../tests/oracles/verifier.rs"]
mod verifier;

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.first().map(String::as_str) {
        Some(search::BREADTH_FIRST) => search::breadth_first(&args[1..]),
        Some("controller") => controller::bench(),
        Some("commands") => commands::bench(),
        Some("search") => search::bench(),
        Some("growth") => growth::bench(
            args.get(1)
                .filter(|it| !it.starts_with("--"))
                .map_or("", String::as_str),
        ),
        _ => {
            controller::bench();
            commands::bench();
            search::bench();
            growth::bench("");
        }
    }
}
