//! The linear and polynomial equations that all samples satisfy, by Gaussian elimination.
//!
//! It works modulo a prime, on a random projection of the rows, and reads the coefficients back as
//! fractions.

use fastrand::Rng;

const PRIME: u64 = (1 << 61) - 1;
const LARGEST_COEFFICIENT: i64 = 1 << 20;
const MOST_COLUMNS: usize = 130;

/// A product of columns, by their positions. The empty one is 1.
pub type Monomial = Vec<usize>;
/// A sum that is zero. Its first part is the one that the others determine.
pub type Equation = Vec<(i64, Monomial)>;

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    let folded = (product as u64 & PRIME) + (product >> 61) as u64;
    if folded >= PRIME {
        folded - PRIME
    } else {
        folded
    }
}

fn plus(a: u64, b: u64) -> u64 {
    if a + b >= PRIME { a + b - PRIME } else { a + b }
}

fn inverse(value: u64) -> u64 {
    let bits = (0..61).rev();
    bits.fold(1, |power, bit| {
        let square = times(power, power);
        if (PRIME - 2) >> bit & 1 == 1 {
            times(square, value)
        } else {
            square
        }
    })
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

/// The small fraction that this residue stands for.
fn fraction(residue: u64) -> Option<(i64, i64)> {
    let (mut old, mut new) = ((i128::from(PRIME), 0i128), (i128::from(residue), 1i128));
    while new.0 > i128::from(LARGEST_COEFFICIENT) << 8 {
        let quotient = old.0 / new.0;
        (old, new) = (new, (old.0 - quotient * new.0, old.1 - quotient * new.1));
    }
    let (top, bottom) = (new.0 * new.1.signum(), new.1.abs());
    (bottom < 1 << 10).then_some((top as i64, bottom as i64))
}

struct Elimination<'a> {
    rows: &'a [&'a [f64]],
    /// For each row, the places that it is added to, and with which weights.
    projection: Vec<[(usize, u64); 3]>,
    height: usize,
    /// Each with its pivot, and as a combination of the independent monomials.
    basis: Vec<(usize, Vec<u64>, Vec<u64>)>,
    independent: Vec<Monomial>,
}

impl Elimination<'_> {
    /// How the monomial follows from those before it, if it does.
    fn add(&mut self, monomial: Monomial) -> Option<Vec<u64>> {
        let mut column = vec![0; self.height];
        for (row, places) in self.rows.iter().zip(&self.projection) {
            let factors = monomial
                .iter()
                .map(|&at| (row[at] as i64).rem_euclid(PRIME as i64) as u64);
            let value = factors.fold(1, times);
            for &(place, weight) in places.iter().filter(|_| value != 0) {
                column[place] = plus(column[place], times(value, weight));
            }
        }
        let mut combination = vec![0; self.basis.len() + 1];
        combination[self.basis.len()] = 1;
        for (pivot, reduced, parts) in &self.basis {
            let factor = (PRIME - column[*pivot]) % PRIME;
            for (sum, other) in [(&mut column, reduced), (&mut combination, parts)] {
                let pairs = sum.iter_mut().zip(other).filter(|_| factor != 0);
                pairs.for_each(|(sum, &other)| *sum = plus(*sum, times(factor, other)));
            }
        }
        let Some(pivot) = column.iter().position(|&it| it != 0) else {
            return Some(combination);
        };
        let scale = inverse(column[pivot]);
        (column.iter_mut().chain(&mut combination)).for_each(|it| *it = times(*it, scale));
        self.basis.push((pivot, column, combination));
        self.independent.push(monomial);
        None
    }

    fn equation(&self, monomial: &Monomial, combination: &[u64]) -> Option<Equation> {
        let parts = Vec::from_iter(
            combination
                .iter()
                .zip(self.independent.iter().chain([monomial])),
        )
        .into_iter()
        .rev();
        let parts = parts
            .filter(|it| *it.0 != 0)
            .map(|(&residue, it)| Some((fraction(residue)?, it.clone())));
        let parts: Vec<_> = parts.collect::<Option<_>>()?;
        let common = parts.iter().try_fold(1i64, |common, ((_, bottom), _)| {
            Some(common / gcd(common, *bottom) * bottom).filter(|&it| it < 1 << 10)
        })?;
        let whole = parts
            .into_iter()
            .map(|((top, bottom), it)| (top * (common / bottom), it));
        let equation = Vec::from_iter(whole);
        let is_small =
            |(factor, it): &(i64, Monomial)| it.is_empty() || factor.abs() < LARGEST_COEFFICIENT;
        // With hardly more rows than unknowns, some equation holds by chance.
        let is_borne_out = equation.len() <= 2 || self.rows.len() > self.independent.len() + 3;
        (equation.iter().all(is_small) && is_borne_out).then_some(equation)
    }
}

/// The equations that determine one of `columns`, or a product of up to `degree` of them, from
/// those before it and from `helpers`. Each value in those columns is an integer.
pub fn equations(
    rows: &[&[f64]],
    helpers: &[Monomial],
    columns: &[usize],
    degree: usize,
) -> Vec<Equation> {
    let width = if degree > 1 {
        MOST_COLUMNS
    } else {
        helpers.len() + columns.len()
    };
    let (height, mut random) = (2 * width + 16, Rng::with_seed(0));
    let place = |random: &mut Rng| (random.usize(..height), random.u64(1..PRIME));
    let mut elimination = Elimination {
        projection: Vec::from_iter(rows.iter().map(|_| [(); 3].map(|()| place(&mut random)))),
        rows,
        height,
        basis: Vec::new(),
        independent: Vec::new(),
    };
    elimination.add(Vec::new());
    (helpers.iter()).for_each(|helper| _ = elimination.add(helper.clone()));
    let (mut found, mut lower) = (Vec::new(), vec![Vec::new()]);
    let mut factors = columns.to_vec();
    for power in 1..=degree {
        // A product with a factor that an equation determines adds nothing.
        let products = lower.iter().flat_map(|monomial: &Monomial| {
            let from = monomial
                .last()
                .and_then(|last| factors.iter().position(|it| it == last));
            factors[from.unwrap_or(0)..]
                .iter()
                .map(|&factor| [&monomial[..], &[factor]].concat())
        });
        let is_new = |product: &Monomial| {
            (0..product.len())
                .all(|at| lower.contains(&[&product[..at], &product[at + 1..]].concat()))
        };
        let products = Vec::from_iter(products.filter(is_new));
        if power > 1 && elimination.independent.len() + products.len() > MOST_COLUMNS {
            break;
        }
        lower.clear();
        for product in products {
            match elimination.add(product.clone()) {
                Some(combination) => found.extend(elimination.equation(&product, &combination)),
                None => lower.push(product),
            }
        }
        if power == 1 {
            factors = lower.concat();
        }
    }
    found
}
