// Makes random programs, then prints, compiles, copies and interprets them: deep stacks in V8 and in JIT code.
// usage: node interpreter.js SECONDS
const crypto = require("crypto");
const v8 = require("v8");

const operators = { "+": (a, b) => a + b, "*": (a, b) => (a * b) % 1009, "^": (a, b) => a ^ b };
const pick = (choices) => choices[Math.floor(Math.random() * choices.length)];

function generate(depth) {
  if (depth <= 0) return { value: Math.floor(Math.random() * 1e6) };
  return { operator: pick(Object.keys(operators)), operands: [generate(depth - 1), generate(depth - 4)] };
}
const print = (node) => (node.operator ? `(${node.operands.map(print).join(node.operator)})` : `g(${node.value})`);
const evaluate = (node) => (node.operator ? node.operands.map(evaluate).reduce(operators[node.operator]) : node.value);

for (const end = performance.now() + 1000 * Number(process.argv[2]); performance.now() < end; ) {
  const program = generate(20);
  const source = print(program);
  new Function("g", `return ${source};`)(Math.abs);
  evaluate(v8.deserialize(v8.serialize(program)));
  evaluate(JSON.parse(JSON.stringify(program, null, 1)));
  const words = source.match(/\d+/g).map((digits) => BigInt(digits).toString(36));
  crypto.hash("sha256", [...new Set(words)].sort().join());
}
