name: Heap audit
on: [push, pull_request]

jobs:
  audit:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install git
        run: apt-get update && apt-get install -y git
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Install libauto, here a submodule
        run: libauto/dev build && cmake --install libauto/build && ldconfig
      - name: Build
        run: cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo && cmake --build build
      - name: Audit the heap
        run: AUTO_ALLOC_LOG_DEPTH=8 autogc audit --rules heap-rules.toml --junit audit.xml --html audit.html -- build/editor
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: heap-audit
          path: audit.*
