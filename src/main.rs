fn main() -> std::process::ExitCode {
    genacc::main()
}
