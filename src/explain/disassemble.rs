//! Machine code as text.

use glasslox_jit::{Line, MachineCode};

/// Each instruction after its offset, which is what jumps name.
pub fn listing(code: &MachineCode) -> Vec<Line> {
    let line = |(offset, text): (usize, String)| {
        let origin = code.origins.get(code.origins.partition_point(|(at, _)| at.end <= offset));
        let pc = origin.filter(|(at, _)| at.contains(&offset)).map(|&(_, pc)| pc);
        Line { pc, text: format!("{offset:4x}  {text}") }
    };
    decode(&code.bytes).into_iter().map(line).collect()
}

#[cfg(target_arch = "x86_64")]
fn decode(bytes: &[u8]) -> Vec<(usize, String)> {
    use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic};
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_uppercase_hex(false);
    style.set_branch_leading_zeros(false);
    style.set_show_branch_size(false);
    style.set_space_after_operand_separator(true);
    // After the code come zeros, and then the constants that it loads.
    let (mut lines, mut end) = (Vec::new(), bytes.len());
    for instruction in Decoder::new(64, bytes, DecoderOptions::NONE) {
        let (offset, mut text) = (instruction.ip() as usize, String::new());
        if bytes[offset..end.max(offset)].iter().all(|&byte| byte == 0) {
            break;
        }
        if instruction.is_ip_rel_memory_operand() && instruction.mnemonic() != Mnemonic::Lea {
            end = end.min(instruction.ip_rel_memory_address() as usize);
        }
        formatter.format(&instruction, &mut text);
        lines.push((offset, text));
    }
    let (constants, _) = bytes[end..].as_chunks();
    let quad = |&word| format!(".quad {:#x}", u64::from_le_bytes(word));
    lines.extend((end..).step_by(8).zip(constants.iter().map(quad)));
    lines
}

#[cfg(target_arch = "aarch64")]
fn decode(bytes: &[u8]) -> Vec<(usize, String)> {
    use yaxpeax_arch::{Decoder, U8Reader};
    let decoder = yaxpeax_arm::armv8::a64::InstDecoder::default();
    let text = |word: &[u8; 4]| match decoder.decode(&mut U8Reader::new(word)) {
        Ok(instruction) => instruction.to_string(),
        Err(_) => format!(".word {:#x}", u32::from_le_bytes(*word)),
    };
    (0..).step_by(4).zip(bytes.as_chunks().0.iter().map(text)).collect()
}

/// There is no JIT here, so there is no code.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn decode(_: &[u8]) -> Vec<(usize, String)> {
    Vec::new()
}
