/* Refuses a chip that cannot run the controller. */
#ifdef __AVR__
#error "An Uno, a Nano or a Mega is too small for the controller. Flash firmware/cartpole_board, and run `cartpole-mpc up --port` on a computer."
#elif (defined(__arm__) && !defined(__ARM_FP)) || (defined(__riscv) && !defined(__riscv_flen)) || \
    defined(__XTENSA_SOFT_FLOAT__) || defined(__mips_soft_float) || defined(__MSP430__)
#error "With no floating-point unit (FPU), the controller is far too slow. Build for a chip that has one, such as a Cortex-M4F, with its FPU on. Or flash firmware/cartpole_board, and run `cartpole-mpc up --port` on a computer."
#endif
