// Parks below functions that have run often enough to be compiled.
const cell = new Int32Array(new SharedArrayBuffer(4));

function parkHere(isLast) {
  if (isLast) require('fs').writeSync(1, 'ready\n');
  return Atomics.wait(cell, 0, isLast ? 0 : 1).length;
}

function handleRequest(isLast) {
  return parkHere(isLast) + 1;
}

for (let left = 20000; ; left--) handleRequest(left === 0);
