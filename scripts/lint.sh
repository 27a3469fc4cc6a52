# Sourced by ./run lint.

cd "$root"
git ls-files -z --cached --others --exclude-standard '*.h' '*.cc' '*.cu' '*.cuh' ':!results' |
  xargs -0 clang-format --dry-run --Werror
ruff format --check bench plots tests
ruff check bench plots tests
mypy bench plots

# Some sources include an exported header.
build "$root/build" test_headers
# What this build compiles, which depends on the CUDA toolkit. Of the generated
# files that is only the batches, whose settings are those of their sources.
sed -nE 's|^ *"file": "(.*)",?$|\1|p' build/compile_commands.json | sort -u |
  while read -r file; do
    name=${file#"$root/"}
    if [[ $name == build/* && $name != */UnifiedSource* ]]; then continue; fi
    if [[ ${name#build/} == tests/* ]]; then folder=tests; else folder=.; fi
    printf '%s\0' "--config-file=$folder/.clang-tidy" "$file"
  done |
  xargs -0 -n 2 -P "$(getconf _NPROCESSORS_ONLN)" clang-tidy --quiet -p build
