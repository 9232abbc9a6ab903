#[cfg(static_glibc)]
mod passwd;

fn main() -> std::process::ExitCode {
    onetree::internal::main()
}
