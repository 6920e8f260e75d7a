"""Prints x86-64 assembly for a program with a million C++-style functions, which it calls in turn."""

COUNT = 1_000_000


def name(number: int) -> str:
    word = f"step{number}"
    return f"_ZN6engine{len(word)}{word}Ei"


print(".text")
for function in map(name, range(COUNT)):
    body = "push %rbp; mov %rsp, %rbp; mov $40, %ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret"
    print(f".type {function}, @function; {function}: {body}; .size {function}, .-{function}")
print(".globl main; .type main, @function; main: push %rbp; mov %rsp, %rbp; mov $300, %r8d; 2:")
for function in map(name, range(COUNT)):
    print(f"call {function}")
print('dec %r8d; jnz 2b; xor %eax, %eax; pop %rbp; ret; .size main, .-main; .section .note.GNU-stack, ""')
