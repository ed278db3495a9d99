- id: genacc
  name: genacc
  description: Fails if the directives no longer fit the code. Give your program's folder and flags as `args`.
  entry: genacc annotate --check
  args: [.]
  language: rust
  pass_filenames: false
  files: (?i)(\.(c|h|f|for|ftn|fpp|f77|f90|f95|f03|f08)|genacc\.toml)$
