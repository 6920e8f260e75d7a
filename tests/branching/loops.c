// Calls and loops whose branches can be counted by hand. Built without optimisation or a C library.
volatile int total;

void f3(void) {
    total += 3;
}

void f2(int n) {
    if (n % 4 == 0)
        f3();
    total += 2;
}

void f1(void) {
    for (int i = 0; i < 8; i++)
        f2(i);
}

void spin(void) {
    int turns = 6;
    do
        total += turns;
    while (--turns);
}

void nest(void) {
    int outer = 3;
    do {
        int inner = 4;
        do
            total += inner;
        while (--inner);
    } while (--outer);
}

void _start(void) {
    for (int round = 0; round < 10; round++) {
        f1();
        spin();
        nest();
    }
    __asm__ volatile("syscall" : : "a"(60), "D"(0));  // exit
}
