/// A large plan makes millions of small values, on which the system's allocator spends a fifth of the run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    planlint::run(std::env::args_os())
}
