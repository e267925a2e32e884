    /// All that the controller knows, for [`Self::restore`]. The environment is no part of it.
    pub fn save(&self) -> [u8; Self::SAVED_BYTES] {
        let mut copy = self.clone();
        saving::save(FINGERPRINTS, |tape| copy.transfer(tape))
    }
