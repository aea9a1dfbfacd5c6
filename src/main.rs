fn main() -> std::process::ExitCode {
    ringfence::run()
}
