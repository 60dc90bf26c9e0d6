//! The values that an average may take, over a set of alternative models.

use super::{Fault, Quantity, Status};

/// Unlike a [`Quantity`], which encloses one unknown number, this stands for all the numbers inside it at once.
#[derive(Clone, Debug)]
pub struct Range {
    whole: Quantity,
    /// Averages of models that can be exhibited, the base model's first. These can refute a claim.
    attained: Vec<Quantity>,
}

impl Range {
    pub(crate) fn new(whole: Quantity, attained: Vec<Quantity>) -> Range {
        // An enclosure that it shares with a mean must not cancel against that mean.
        let whole = Quantity { real: whole.real.unrelated(), ..whole };
        let whole = match attained.first() {
            Some(own) => whole.estimated(own.value()),
            None => whole,
        };
        Range { whole, attained }
    }

    /// An enclosure of every alternative's average, whose estimate is that of the model itself.
    pub fn whole(&self) -> &Quantity {
        &self.whole
    }

    pub(crate) fn attained(&self) -> &[Quantity] {
        &self.attained
    }

    /// The image under a function of one number.
    pub(crate) fn map(&self, f: impl Fn(&Quantity) -> Result<Quantity, Fault>) -> Result<Range, Fault> {
        Ok(Range::new(f(&self.whole)?, self.attained.iter().map(f).collect::<Result<_, _>>()?))
    }

    pub(crate) fn weakened(&self, status: Status) -> Range {
        self.map(|x| Ok(x.clone().weakened(status))).expect("weakening cannot fail")
    }
}
