//! Instructions, from text and back.

use gfxbin::isa::{Context, Decoder, Encoder, Instruction, NoSymbols, Processor};

const WORD_SIZE: usize = 4;

/// A processor's number, and then words or text. The length chooses the wave size.
struct Case<'a> {
    decoder: Decoder,
    encoder: Encoder,
    bytes: &'a [u8],
}

impl<'a> Case<'a> {
    fn of(data: &'a [u8]) -> Option<Self> {
        let (&machine, bytes) = data.split_first()?;
        let gpu = Processor::from_elf_machine(machine)?;
        let wave_size = if data.len() % 2 == 1 { 64 } else { 32 };
        Some(Self {
            decoder: Decoder::new(gpu, wave_size)?,
            encoder: Encoder::new(gpu, wave_size)?,
            bytes,
        })
    }

    fn assert_round_trip(&self, instruction: &Instruction) {
        let mut text = Vec::new();
        self.encoder.print_exactly(instruction, Context::default(), &mut text);
        let again = self.encoder.assemble(&text, &mut NoSymbols);
        let words = again.as_ref().map(|again| again.instruction.words());
        assert_eq!(words, Ok(instruction.words()), "{}", String::from_utf8_lossy(&text));
    }
}

/// The exact text of whatever is decoded is assembled to the same words.
pub fn words(data: &[u8]) {
    let Some(case) = Case::of(data) else { return };
    for start in (0..case.bytes.len()).step_by(WORD_SIZE) {
        if let Some(instruction) = case.decoder.decode(&case.bytes[start..]) {
            case.assert_round_trip(&instruction);
        }
    }
}

/// Any line is an instruction that can be printed, or has an error that lies within it.
pub fn text(data: &[u8]) {
    let Some(case) = Case::of(data) else { return };
    for line in case.bytes.split(|&byte| byte == b'\n') {
        match case.encoder.assemble(line, &mut NoSymbols) {
            Ok(assembled) => {
                assert!(assembled.len <= line.len());
                assert!(
                    assembled.instruction.to_string().starts_with(assembled.instruction.mnemonic())
                );
            }
            Err(error) => {
                assert!(line.get(error.span.clone()).is_some(), "{error:?}");
                assert!(!error.to_string().is_empty());
            }
        }
    }
}
