use std::collections::VecDeque;
use std::io;

/// Takes output of any length and keeps its head and its tail.
#[derive(Debug)]
pub struct Bounded {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    head_limit: usize,
    tail_limit: usize,
    written: u64,
}

impl Bounded {
    pub fn new(max_bytes: usize) -> Self {
        let head_limit = max_bytes / 2;
        let tail_limit = max_bytes - head_limit;
        Self { head: Vec::new(), tail: VecDeque::new(), head_limit, tail_limit, written: 0 }
    }

    /// The text, with a line that marks the cut if there is one.
    pub fn into_string(mut self) -> String {
        if self.written == (self.head.len() + self.tail.len()) as u64 {
            self.head.extend(self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        // Cut at a line end, unless that would cost more than half of what was kept.
        let (head, tail) = (&self.head[..], &*self.tail.make_contiguous());
        let head_end = head.iter().rposition(|&byte| byte == b'\n');
        let head = head_end.filter(|&at| at >= head.len() / 2).map_or(head, |at| &head[..=at]);
        let tail_start = tail[..tail.len() / 2].iter().position(|&byte| byte == b'\n');
        let tail = tail_start.map_or(tail, |at| &tail[at + 1..]);
        format!(
            "{}{}[... {} bytes left out ...]\n{}",
            String::from_utf8_lossy(head),
            if head.ends_with(b"\n") { "" } else { "\n" },
            self.written - (head.len() + tail.len()) as u64,
            String::from_utf8_lossy(tail),
        )
    }
}

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.head_limit - self.head.len()));
        self.head.extend_from_slice(first);
        let last = &rest[rest.len().saturating_sub(self.tail_limit)..];
        self.tail.drain(..(self.tail.len() + last.len()).saturating_sub(self.tail_limit));
        self.tail.extend(last);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn bounded(max_bytes: usize, text: &str, chunk: usize) -> String {
        let mut output = Bounded::new(max_bytes);
        text.as_bytes().chunks(chunk).for_each(|bytes| output.write_all(bytes).unwrap());
        output.into_string()
    }

    #[test]
    fn output_that_fits_is_unchanged() {
        assert_eq!(bounded(6, "abéde", 1), "abéde");
    }

    #[test]
    fn long_output_is_cut_at_line_ends_however_it_arrives() {
        let text: String = (100..200).map(|number| format!("{number}\n")).collect();
        for chunk in [1, 7, 400] {
            let expected = "100\n101\n[... 384 bytes left out ...]\n198\n199\n";
            assert_eq!(bounded(20, &text, chunk), expected);
        }
    }

    #[test]
    fn one_long_line_is_cut_in_the_middle() {
        assert_eq!(bounded(4, "abcdefgh", 3), "ab\n[... 4 bytes left out ...]\ngh");
    }
}
