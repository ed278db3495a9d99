- id: genacc
  name: genacc
  description: Fails if the directives no longer fit the code. Give your program's folder and flags as `args`.
  entry: genacc annotate --check
  args: [.]
  language: rust
  pass_filenames: false
  # An included file may have any name, and a deleted one counts too.
  always_run: true
