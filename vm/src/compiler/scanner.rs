//! From text to tokens, one at a time.

#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    LeftParen, RightParen, LeftBrace, RightBrace, LeftBracket, RightBracket,
    Comma, Dot, Semicolon, Minus, Plus, Slash, Star, Percent,
    Bang, BangEqual, Equal, EqualEqual, Greater, GreaterEqual, Less, LessEqual,
    Identifier, String, Number,
    // `break`, `continue` and `static` are identifiers, which the parser knows by their place.
    And, Class, Else, False, For, Fun, If, Nil, Or, Print, Return, Super, This, True, Var, While,
    // Mistakes. No rule of the grammar accepts them, so the parser reports them when it gets there.
    Unexpected, Unterminated,
    Start, End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    /// Byte offsets into the source.
    pub start: u32,
    pub end: u32,
    /// The line where it ends.
    pub line: u32,
}

impl Token {
    /// What comes before the first token.
    pub const START: Token = Token { kind: Kind::Start, start: 0, end: 0, line: 1 };

    pub fn text(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

#[derive(Clone)]
pub struct Scanner<'s> {
    source: &'s str,
    position: usize,
    line: u32,
}

impl<'s> Scanner<'s> {
    pub fn new(source: &'s str) -> Self {
        let mut scanner = Scanner { source, position: 0, line: 1 };
        if source.starts_with("#!") {
            scanner.skip_while(|byte| byte != b'\n');
        }
        scanner
    }

    /// The next token. After the last, it is `End` for ever.
    pub fn token(&mut self) -> Token {
        self.skip_blanks();
        let start = self.position;
        let kind = self.peek(0).map_or(Kind::End, |first| self.scan(first));
        Token { kind, start: start as u32, end: self.position as u32, line: self.line }
    }

    fn scan(&mut self, first: u8) -> Kind {
        let start = self.position;
        self.position += 1;
        match first {
            b'(' => Kind::LeftParen,
            b')' => Kind::RightParen,
            b'{' => Kind::LeftBrace,
            b'}' => Kind::RightBrace,
            b'[' => Kind::LeftBracket,
            b']' => Kind::RightBracket,
            b',' => Kind::Comma,
            b'.' => Kind::Dot,
            b';' => Kind::Semicolon,
            b'-' => Kind::Minus,
            b'+' => Kind::Plus,
            b'/' => Kind::Slash,
            b'*' => Kind::Star,
            b'%' => Kind::Percent,
            b'!' => self.choose(b'=', Kind::BangEqual, Kind::Bang),
            b'=' => self.choose(b'=', Kind::EqualEqual, Kind::Equal),
            b'<' => self.choose(b'=', Kind::LessEqual, Kind::Less),
            b'>' => self.choose(b'=', Kind::GreaterEqual, Kind::Greater),
            b'"' => {
                self.skip_while(|byte| byte != b'"');
                self.choose(b'"', Kind::String, Kind::Unterminated)
            }
            b'0'..=b'9' => {
                self.skip_while(|byte| byte.is_ascii_digit());
                if let (Some(b'.'), Some(b'0'..=b'9')) = (self.peek(0), self.peek(1)) {
                    self.position += 1;
                    self.skip_while(|byte| byte.is_ascii_digit());
                }
                Kind::Number
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                keyword(&self.source[start..self.position])
            }
            _ => {
                self.position = self.source.ceil_char_boundary(self.position);
                Kind::Unexpected
            }
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
            if (self.peek(0), self.peek(1)) != (Some(b'/'), Some(b'/')) {
                return;
            }
            self.skip_while(|byte| byte != b'\n');
        }
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while let Some(byte) = self.peek(0).filter(|&byte| test(byte)) {
            self.position += 1;
            self.line += (byte == b'\n') as u32;
        }
    }

    /// Takes the byte `next` if it is there.
    fn choose(&mut self, next: u8, with: Kind, without: Kind) -> Kind {
        let found = self.peek(0) == Some(next);
        self.position += found as usize;
        if found { with } else { without }
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.position + ahead).copied()
    }
}

fn keyword(word: &str) -> Kind {
    match word {
        "and" => Kind::And,
        "class" => Kind::Class,
        "else" => Kind::Else,
        "false" => Kind::False,
        "for" => Kind::For,
        "fun" => Kind::Fun,
        "if" => Kind::If,
        "nil" => Kind::Nil,
        "or" => Kind::Or,
        "print" => Kind::Print,
        "return" => Kind::Return,
        "super" => Kind::Super,
        "this" => Kind::This,
        "true" => Kind::True,
        "var" => Kind::Var,
        "while" => Kind::While,
        _ => Kind::Identifier,
    }
}
