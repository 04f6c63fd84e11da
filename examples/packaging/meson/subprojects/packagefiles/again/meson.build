project('again', 'cpp', license: 'MIT', meson_version: '>=0.57')

numbers = []
foreach line : import('fs').read('include/again/version.hpp').split('\n')
  if line.startswith('#define')
    numbers += line.split()[2]
  endif
endforeach

again_dep = declare_dependency(include_directories: 'include', dependencies: dependency('threads'),
                               version: '.'.join(numbers))
