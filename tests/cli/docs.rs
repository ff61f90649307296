//! The console examples in the manual are real.

#[test]
fn console_examples_give_the_output_shown() {
    trycmd::TestCases::new().case("README.md").case("docs/*.md");
}
