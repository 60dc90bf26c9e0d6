//! An SVG picture as a PNG, in a font that is part of the program.

use std::io;
use std::sync::Arc;

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{FontdbResolver, Options, Resolvers, Tree, fontdb};

/// Pixels for each unit of the SVG, so that it is sharp on a dense screen.
const ZOOM: u32 = 2;

pub fn render(svg: &str) -> io::Result<Vec<u8>> {
    let font = FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_font_source(fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
        fonts
    });
    let resolvers = Resolvers { font: &font, ..Resolvers::default() };
    let tree = Tree::from_str(svg, &Options::default(), &resolvers).map_err(io::Error::other)?;
    let size = tree.size().to_int_size();
    let mut pixels = Pixmap::new(ZOOM * size.width(), ZOOM * size.height()).expect("a picture has an area");
    resvg::render(&tree, Transform::from_scale(ZOOM as f32, ZOOM as f32), &mut pixels.as_mut());
    pixels.encode_png().map_err(io::Error::other)
}
