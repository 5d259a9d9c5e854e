// Says what LLVM's MCInstrDesc knows of instructions, which the C interface does not.
//
// usage: probe CPU FEATURES < one instruction a line, as hexadecimal bytes
// Each answer is a line of `r:REGISTER` and `w:REGISTER`, or `?` if LLVM has no such instruction.

#include <iostream>

#include "llvm-c/Target.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CrashRecoveryContext.h"

using namespace llvm;

static void describe(const MCInst &inst, const MCInstrDesc &desc, const MCRegisterInfo &registers) {
  auto say = [&](const char *role, MCOperand operand) {
    if (operand.isReg() && operand.getReg())
      std::cout << role << registers.getName(operand.getReg()) << ' ';
  };
  for (unsigned index = 0; index < inst.getNumOperands(); ++index) {
    int tied = desc.getOperandConstraint(index, MCOI::TIED_TO);
    say(index < desc.getNumDefs() ? "w:" : "r:", inst.getOperand(index));
    if (tied >= 0)
      say("r:", inst.getOperand(tied));
  }
  for (MCPhysReg implicit : desc.implicit_uses())
    say("r:", MCOperand::createReg(implicit));
  for (MCPhysReg implicit : desc.implicit_defs())
    say("w:", MCOperand::createReg(implicit));
}

int main(int, char **arguments) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  CrashRecoveryContext::Enable();

  Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  MCTargetOptions options;
  auto *registers = target->createMCRegInfo(triple);
  auto *syntax = target->createMCAsmInfo(*registers, triple, options);
  auto *subtarget = target->createMCSubtargetInfo(triple, arguments[1], arguments[2]);
  auto *opcodes = target->createMCInstrInfo();
  MCContext context(triple, syntax, registers, subtarget);
  auto *disassembler = target->createMCDisassembler(*subtarget, context);

  for (std::string line; std::getline(std::cin, line); std::cout << '\n') {
    std::string bytes = fromHex(line);
    MCInst inst;
    uint64_t size = 0;
    auto status = MCDisassembler::Fail;
    CrashRecoveryContext().RunSafely([&] {
      status = disassembler->getInstruction(inst, size, arrayRefFromStringRef(bytes), 0, nulls());
    });
    if (status == MCDisassembler::Success && size == bytes.size())
      describe(inst, opcodes->get(inst.getOpcode()), *registers);
    else
      std::cout << '?';
  }
}
