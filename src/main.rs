fn main() -> std::process::ExitCode {
    onetree::cli::main()
}
