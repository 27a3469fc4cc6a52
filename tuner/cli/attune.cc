#include "attune/tuner.h"

int main(int argc, char** argv) { return attune::tuner::Main(argc, argv); }
