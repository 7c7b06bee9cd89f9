executable('busy-service', 'busy-service.c', dependencies: dependency('threads'))
