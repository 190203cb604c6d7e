fn main() -> std::process::ExitCode {
    planlint::run(std::env::args_os())
}
