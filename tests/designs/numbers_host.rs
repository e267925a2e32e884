//! A host for `numbers.gdt`.

pub mod numbers {
    include!("numbers.rs");
}

#[cfg(test)]
mod tests {
    use crate::numbers::*;

    const PARAMS: Parameters = Parameters::DEFAULT;

    #[derive(Default)]
    struct Pump(usize);

    impl Arbiter for Pump {}

    impl Host for Pump {
        fn sense(&mut self, _: &mut Environment) {}
    }

    impl exactly::Actions for Pump {
        fn dose(&mut self, _: &exactly::Controller, _: &Environment) {
            self.0 += 1;
            assert!(self.0 < 100);
        }
    }

    impl filler::Actions for Pump {
        fn dose(&mut self, _: &filler::Controller, _: &Environment, litres: f64) {
            assert_eq!(litres, 0.1);
            self.0 += 1;
        }
    }

    impl timer::Actions for Pump {}
    impl thermostat::Actions for Pump {}
    impl grower::Actions for Pump {}

    fn env() -> Environment {
        Environment::new(&PARAMS).unwrap()
    }

    #[test]
    fn three_doses_of_a_tenth_make_three_tenths() {
        let (mut agent, mut pump) = (exactly::Controller::new(PARAMS).unwrap(), Pump(0));
        assert_eq!(agent.run(&mut env(), &mut pump), Ok(Ending::Achieved));
        assert_eq!((pump.0, agent.variables().litres), (3, 0.3));
    }

    #[test]
    fn eight_doses_fill_a_shared_tank() {
        let (mut env, mut pump) = (env(), Pump(0));
        let mut agent = filler::Controller::new(PARAMS).unwrap();
        assert_eq!(agent.run(&mut env, &mut pump), Ok(Ending::Achieved));
        assert_eq!((pump.0, env.tank), (8, 0.8));
    }

    #[test]
    fn results_along_the_way_may_pass_64_bits() {
        let (mut agent, mut env) = (timer::Controller::new(PARAMS).unwrap(), env());
        env.now_ns = 9_000_000_000_000_000_000;
        assert_eq!(agent.run(&mut env, &mut Pump(0)), Ok(Ending::Achieved));
        let timer::Variables { ticks, again, late } = *agent.variables();
        assert_eq!([ticks, again], [432_000_000_000_000; 2]);
        assert_eq!(late, (-3 * i128::from(env.now_ns)).rem_euclid(7) == 4);
    }

    fn thermostat(sensed: f64, target: f64) -> thermostat::Variables {
        let (mut agent, mut env) = (thermostat::Controller::new(PARAMS).unwrap(), env());
        (env.sensed, env.target) = (sensed, target);
        assert_eq!(agent.run(&mut env, &mut Pump(0)), Ok(Ending::Achieved));
        *agent.variables()
    }

    #[test]
    fn formulas_over_sensed_reals_are_exact() {
        assert!(thermostat(0.2, 0.2).is_close && thermostat(0.7, 0.9).is_close);
        assert!(!thermostat(0.2, 0.19999999999999998).is_close);
        assert!(thermostat(0.0, 0.0).is_third);
    }

    #[test]
    fn a_rounded_value_stays_on_its_side_of_each_constant() {
        assert_eq!(thermostat(0.6, 1.1).error, 0.5);
        assert!(!thermostat(0.6, 1.1).is_cold);
        assert!(thermostat(-1e-300, 0.5).is_cold && !thermostat(1e-300, 0.5).is_cold);
    }

    #[test]
    fn a_decimal_that_outgrows_its_digits_is_a_fault() {
        let mut agent = grower::Controller::new(PARAMS).unwrap();
        let fault = agent.run(&mut env(), &mut Pump(0)).unwrap_err();
        assert_eq!(fault.kind(), FaultKind::Overflow);
        assert!(agent.variables().size > 1e13);
    }
}
