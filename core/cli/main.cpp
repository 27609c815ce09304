#include "cli/command_line.hpp"

int main(int argc, char** argv) { return keel::cli::run(argc, argv); }
