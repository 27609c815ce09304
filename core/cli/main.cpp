#include "cli/commands/commands.hpp"
#include "cli/framework/command_line.hpp"

int main(int argc, char** argv) { return keel::cli::run(keel::cli::keel_command(), argc, argv); }
