//! Objects, as the collector sees them: a header and some words.
//!
//! Invariant: an [`Object`] is the address of a live object until the next collection. Collections
//! happen only in `Heap::collect`, never in an allocation, so code between two of them may hold
//! objects freely; across one, it must hold them in a root, a `Root` or a `Weak`.

use std::ptr::NonNull;

/// One slot of an object. It is a pointer if it is not zero and has no [`NOT_POINTER`] bit.
pub type Word = u64;

pub(crate) const WORD: usize = size_of::<Word>();

pub const NOT_POINTER: Word = 0xFFFF_0000_0000_0007;

/// The low half of a header: what the object is, and so how big it is.
///
/// ```text
///  31  30 29                    8   7   6       0
/// +------+-----------------------+-----+---------+
/// |family|         index         | raw |  words  |
/// +------+-----------------------+-----+---------+
/// ```
///
/// `words` counts the header. Where it is 0 the object is *long*: the low half of word 1 holds the
/// count, and the high half is the host's. A `raw` object holds no pointers. `family` and `index`
/// are the host's, except that an object of family [`Tag::OWNED`] keeps `Host::owner(index)` alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Tag(pub u32);

impl Tag {
    pub const OWNED: u32 = 3;
    pub const MAX_INDEX: u32 = (1 << 22) - 1;
    /// The most words that fit in the tag itself.
    pub const MAX_WORDS: usize = 127;
    pub const FAMILY_SHIFT: u32 = 30;
    pub const INDEX_SHIFT: u32 = 8;
    const RAW: u32 = 1 << 7;

    /// The tag of objects of `words` words, or of long ones if that is 0 or too many.
    #[inline]
    pub const fn new(family: u32, index: u32, words: usize) -> Tag {
        let words = if words > Tag::MAX_WORDS { 0 } else { words as u32 };
        Tag(family << Tag::FAMILY_SHIFT | index << Tag::INDEX_SHIFT | words)
    }

    /// The same tag, for objects without pointers.
    #[inline]
    pub const fn raw(self) -> Tag {
        Tag(self.0 | Tag::RAW)
    }

    #[inline]
    pub const fn family(self) -> u32 {
        self.0 >> Tag::FAMILY_SHIFT
    }

    #[inline]
    pub const fn index(self) -> u32 {
        self.0 >> Tag::INDEX_SHIFT & Tag::MAX_INDEX
    }

    #[inline]
    pub const fn is_raw(self) -> bool {
        self.0 & Tag::RAW != 0
    }

    #[inline]
    pub const fn is_long(self) -> bool {
        self.words() == 0
    }

    #[inline]
    pub const fn words(self) -> usize {
        self.0 as usize & Tag::MAX_WORDS
    }

    /// The size in the common case, where it is in the tag and all but the header are slots.
    #[inline(always)]
    pub(crate) const fn plain_words(self) -> Option<usize> {
        if self.0 as i8 > 0 { Some(self.0 as u8 as usize) } else { None }
    }

    /// The first word after the header and, in a long object, the count.
    #[inline]
    pub const fn first_slot(self) -> usize {
        1 + self.is_long() as usize
    }
}

/// Word 0 of every object.
///
/// ```text
///  63          40 39  36 35       32 31           0
/// +--------------+------+-----------+--------------+
/// |     site     | age  | collector |     tag      |
/// +--------------+------+-----------+--------------+
/// ```
///
/// `site` says where the object was allocated. `age` counts the collections it has survived, up
/// to 15. A new object has both middle fields zero, wherever it is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(pub u64);

impl Header {
    /// Set on an old object that the write barrier must report when it gains a young pointer.
    pub const WATCHED: u64 = 1 << 32;
    /// Set on what is left of an object that was copied. See [`Object::forward_to`].
    const FORWARDED: u64 = 1 << 33;
    /// Set, during a major collection, on a large object that is reachable.
    pub(crate) const MARKED: u64 = 1 << 34;
    /// Set on the first word of a gap between objects. The low half is its size in bytes.
    pub(crate) const GAP: u64 = 1 << 35;
    pub const MAX_AGE: u8 = 15;
    pub const MAX_SITE: u32 = (1 << 24) - 1;
    pub(crate) const AGE_SHIFT: u32 = 36;
    const SITE_SHIFT: u32 = 40;

    #[inline]
    pub const fn new(tag: Tag, site: u32) -> Header {
        Header(tag.0 as u64 | (site as u64) << Header::SITE_SHIFT)
    }

    #[inline]
    pub const fn tag(self) -> Tag {
        Tag(self.0 as u32)
    }

    #[inline]
    pub const fn site(self) -> u32 {
        (self.0 >> Header::SITE_SHIFT) as u32
    }

    #[inline]
    pub const fn age(self) -> u8 {
        (self.0 >> Header::AGE_SHIFT) as u8 & Header::MAX_AGE
    }

    /// The header after one more collection.
    #[inline(always)]
    pub(crate) const fn older(self) -> Header {
        if self.age() < Header::MAX_AGE { Header(self.0 + (1 << Header::AGE_SHIFT)) } else { self }
    }

    #[inline]
    pub(crate) const fn has(self, bits: u64) -> bool {
        self.0 & bits != 0
    }
}

/// The address of an object. See the module's invariant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object(pub(crate) NonNull<Word>);

impl Object {
    /// The object that `word` points to, if it is a pointer.
    ///
    /// # Safety
    /// A pointer must have come from [`Object::to_word`] since the last collection, or from a
    /// place that collections update.
    #[inline(always)]
    pub unsafe fn from_word(word: Word) -> Option<Object> {
        if word & NOT_POINTER == 0 { NonNull::new(word as *mut Word).map(Object) } else { None }
    }

    #[inline(always)]
    pub fn to_word(self) -> Word {
        self.0.as_ptr() as Word
    }

    #[inline(always)]
    pub fn header(self) -> Header {
        // SAFETY: the object is live.
        Header(unsafe { self.0.read() })
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        self.header().tag()
    }

    /// Changes what the object is, but not its size.
    #[inline(always)]
    pub fn set_tag(self, tag: Tag) {
        debug_assert_eq!(tag.0 as u8, self.tag().0 as u8);
        self.init(0, self.header().0 & !(u32::MAX as u64) | tag.0 as u64);
    }

    /// The size in words, header included.
    #[inline(always)]
    pub fn words(self) -> usize {
        match self.tag().words() {
            // SAFETY: a long object has a second word.
            0 => (unsafe { self.0.add(1).read() }) as u32 as usize,
            words => words,
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.words() * size_of::<Word>()
    }

    /// The indices of the words that may hold pointers.
    #[inline(always)]
    pub fn slots(self) -> std::ops::Range<usize> {
        if self.tag().is_raw() { 0..0 } else { self.tag().first_slot()..self.words() }
    }

    /// Word `index`, counting from the header. The tag fixes the layout, so only debug builds
    /// check the bound.
    #[inline(always)]
    pub fn get(self, index: usize) -> Word {
        debug_assert!(index < self.words());
        // SAFETY: the object is live, and its tag says that it has this word.
        unsafe { self.0.add(index).read() }
    }

    /// Writes word `index` with no write barrier: for a word that is no pointer, or an object
    /// allocated since the last collection. Every other write goes through `Heap::store`.
    #[inline(always)]
    pub fn init(self, index: usize, word: Word) {
        debug_assert!(index < self.words());
        // SAFETY: as in `get`.
        unsafe { self.0.add(index).write(word) }
    }

    /// The address of the header, for hosts that keep bytes in a raw object.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut u8 {
        self.0.as_ptr().cast()
    }
}

/// What only the collectors do to objects.
impl Object {
    /// # Safety
    /// An object starts at `address`, or the caller is about to write one there.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Object {
        // SAFETY: no object is at address 0.
        Object(unsafe { NonNull::new_unchecked(address as *mut Word) })
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    pub(crate) fn slot(self, index: usize) -> *mut Word {
        self.0.as_ptr().wrapping_add(index)
    }

    #[inline(always)]
    pub(crate) fn set_header(self, header: Header) {
        // SAFETY: every object has a header.
        unsafe { self.0.write(header.0) }
    }

    /// Overwrites the header with the address of the copy, rotated so that its lowest bit, which
    /// is always free, lands on `FORWARDED`.
    #[inline(always)]
    pub(crate) fn forward_to(self, copy: Object) {
        let address = copy.to_word().rotate_left(Header::FORWARDED.trailing_zeros());
        self.set_header(Header(address | Header::FORWARDED));
    }

    /// The copy, if this object was copied in the current collection.
    #[inline(always)]
    pub(crate) fn forwarded(self) -> Option<Object> {
        let header = self.header();
        let address = header.0.rotate_right(Header::FORWARDED.trailing_zeros()) & !1;
        // SAFETY: only `forward_to` sets the bit.
        header.has(Header::FORWARDED).then(|| unsafe { Object::at(address as usize) })
    }
}
